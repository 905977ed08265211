"""make demo, make install, the man page, and the packages that they need."""

import os
import shlex
import shutil

import environments
import harness
import hosts
import installed
import pytest
from installed import make

INSTALL_PACKAGES = harness.ROOT / "packaging/install-packages"


def test_demo_traces_the_example_and_reports(tmp_path):
    harness.python()
    venv = environments.prefix(harness.DEFAULT_TENSORFLOW)
    if harness.run([INSTALL_PACKAGES, "--list", "demo"]).stdout:
        pytest.skip("the demo would install packages on this machine")
    done = make("demo", f"DEMO_VENV={venv}", f"DEMO_FOLDER={tmp_path}")
    installed.assert_traced(tmp_path)
    assert harness.tftrace("report", cwd=tmp_path).stdout in done.stdout


def test_plain_make_installs_nothing(tmp_path):
    commands = make("--dry-run", f"BUILD={tmp_path}").stdout
    assert "libtftrace.so" in commands
    assert not any(word in commands for word in ("install-packages", "apt-get", "venv", "/usr/bin"))


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_another_processor_stops_the_build(tmp_path):
    done = make("CC=clang --target=aarch64-linux-gnu", f"BUILD={tmp_path}", status=2)
    assert "needs a C compiler for x86-64 Linux" in done.stderr
    assert not installed.files_in(tmp_path)


def test_staged_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    where = (f"DESTDIR={stage}", "PREFIX=/opt/tools", "LDCONFIG=false")
    make("install", *where)
    prefix = stage / "opt/tools"
    assert installed.files_in(prefix) >= {
        "bin/tftrace",
        "lib/libtftrace.so",
        "share/man/man1/tftrace.1",
        "share/doc/tftrace/LICENSE",
        "share/doc/tftrace/docs/installing.md",
    }
    assert harness.run([prefix / "bin/tftrace", "lib"]).stdout == f"{prefix}/lib/libtftrace.so\n"

    (prefix / "bin/other").touch()
    make("uninstall", *where)
    assert installed.files_in(prefix) == {"bin/other"}
    assert not (prefix / "share/doc/tftrace").exists()


def test_install_says_when_the_loader_will_not_find_the_library(tmp_path):
    assert f"{tmp_path}/lib" in make("install", f"PREFIX={tmp_path}", "LDCONFIG=true").stdout


def test_sudo_installs_what_was_built(tmp_path):
    as_if_changed = ("--dry-run", "--what-if=tools/main.c", "install", f"DESTDIR={tmp_path}")
    assert "tools/main.c" in make(*as_if_changed).stdout
    assert "tools/main.c" not in make(*as_if_changed, env={"SUDO_UID": 1000}).stdout


def test_the_bare_name_preloads_after_install(tmp_path):
    """The installation, and the loader's caches, are private to the test's mount namespace."""
    script = f"""set -e
        mkdir etc && cp -a /etc/ld.so.conf /etc/ld.so.conf.d /etc/alternatives etc
        mount --bind etc /etc
        mount -t tmpfs none /var/cache
        mount -t tmpfs none /usr/local/lib
        mount -t tmpfs none /usr/local/bin
        mount -t tmpfs none /usr/local/share
        /sbin/ldconfig -X
        env PATH="$1" {shlex.join(map(str, installed.MAKE))} install 'LDCONFIG=/sbin/ldconfig -X'
        LD_PRELOAD=libtftrace.so python train.py"""
    if str(harness.python().resolve()).startswith("/usr/local/"):
        pytest.skip("this test would hide the Python that it runs")
    command = hosts.in_namespaces(script, os.environ["PATH"])
    installed.train_in(tmp_path, command, PATH=installed.path_with(), **installed.NO_PARENT_MAKE)


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_manual_is_well_formed():
    done = harness.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", harness.BUILD / "tftrace.1"])
    assert not done.stderr
    assert f"tftrace {installed.VERSION}" in done.stdout


@pytest.fixture
def bare_machine(tmp_path):
    """Runs install-packages where nothing is installed, and apt-get and sudo only echo."""
    (tmp_path / "env").symlink_to(shutil.which("env"))
    (tmp_path / "grep").symlink_to(shutil.which("grep"))

    def install(*sets, status=0, **commands):
        for name, body in commands.items():
            path = tmp_path / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        return harness.run([INSTALL_PACKAGES, *sets], env={"PATH": tmp_path}, status=status)

    return install


APT = 'echo apt-get "$@"'


def test_packages_are_installed_by_root(bare_machine):
    last = bare_machine(id="echo 0", apt_get=APT, cc="").stdout.splitlines()[-1].split()
    assert last[:2] == ["apt-get", "install"]
    assert "libcjson-dev" in last and "gcc" not in last and "clang" not in last


def test_packages_are_installed_through_sudo(bare_machine):
    done = bare_machine("test", id="echo 1000", apt_get="exit 1", sudo='echo sudo "$@"')
    last = done.stdout.splitlines()[-1].split()
    assert last[0] == "sudo" and {"install", "gcc", "libcmocka-dev"} <= set(last)


def test_without_sudo_the_packages_are_named(bare_machine):
    done = bare_machine(id="echo 1000", apt_get=APT, status=1)
    assert "apt-get install gcc" in done.stderr and not done.stdout


def test_nothing_is_done_when_nothing_is_missing(bare_machine):
    present = {"cc": "", "make": "", "protoc_c": "", "dpkg_query": "echo installed"}
    assert not bare_machine(id="echo 0", apt_get=APT, **present).stdout
