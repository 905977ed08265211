# Builds what a package holds, in $(OUT)/stage. wheel_hook.py runs it, with one of these LIBRARIES:
#
#   system    the machine's own
#   fetched   static copies, from the distribution's sources
#   portable  the same, all built against glibc 2.17, and with a libunwind

STAGE := $(OUT)/stage
SOURCES := $(OUT)/sources
STATIC := $(OUT)/static
CONDA := $(OUT)/conda
CFLAGS ?= -O2

.DELETE_ON_ERROR:
.PHONY: stage
stage:

# For each library: its one source file, its flags, and its headers as the product names them.
cjson_source := cjson/cJSON.c
cjson_headers := cjson/cJSON.h
civetweb_source := civetweb/src/civetweb.c
civetweb_flags := -I$(SOURCES)/civetweb/include -DNDEBUG -DNO_SSL -DNO_CGI -DUSE_IPV6
civetweb_headers := civetweb/include/civetweb.h
iberty_source := libiberty/libiberty/cp-demangle.c
iberty_flags := -I$(SOURCES)/libiberty/include $(patsubst %,-DHAVE_%_H,ALLOCA LIMITS STDLIB STRING)
iberty_headers := $(addprefix libiberty/include/,ansidecl.h demangle.h libiberty.h)
protobuf-c_source := protobuf-c/protobuf-c/protobuf-c.c
protobuf-c_headers := protobuf-c/protobuf-c/protobuf-c.h

NAMES := cjson civetweb iberty protobuf-c
SOURCE_PACKAGES := $(NAMES:iberty=libiberty)
header_folder = $(STATIC)/include/$(filter-out civetweb,$(1:iberty=libiberty))

ifneq ($(LIBRARIES),system)
ARCHIVES := $(patsubst %,$(STATIC)/lib%.a,$(NAMES) z)
NOTICES := $(OUT)/THIRD-PARTY-NOTICES
SETTINGS = CPPFLAGS='-isystem $(STATIC)/include' LDFLAGS='-L$(STATIC) $(LDFLAGS)'
endif

ifeq ($(LIBRARIES),fetched)
BINARIES := protobuf-c-compiler zlib1g-dev
ZLIB_HEADERS := $(SOURCES)/binaries/usr/include
ZLIB := $(SOURCES)/binaries/usr/lib/x86_64-linux-gnu
LICENCES := zlib=$(SOURCES)/binaries/usr/share/doc/zlib1g-dev/copyright
SETTINGS += PROTOC_C='LD_LIBRARY_PATH=$(ZLIB) $(SOURCES)/binaries/usr/bin/protoc-c'
endif

ifeq ($(LIBRARIES),portable)
TOOLCHAIN := $(CONDA)/.ready
SYSROOT := $(abspath $(CONDA))/x86_64-conda-linux-gnu/sysroot
# The compiler that the tests use, since the hooks depend on the code that it makes. -B puts the old
# glibc before the machine's, which --sysroot alone does not.
override CC += --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64
# That glibc's loader, when it is run by name, gets a PIE's copy relocations wrong. This makes none.
override CFLAGS += -fPIC
ZLIB_HEADERS := $(CONDA)/include
ZLIB := $(CONDA)/lib
conda_licence = $(1)=$$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' \
	$(CONDA)/conda-meta/$(1)-*.json)/info/licenses/$(2)
LICENCES = $(call conda_licence,zlib,LICENSE) $(call conda_licence,libunwind,COPYING)
endif

$(CONDA)/.ready:
	rm -rf $(@D)
	micromamba create -qy --no-deps --override-channels -c conda-forge -p $(abspath $(@D)) \
		sysroot_linux-64=2.17 kernel-headers_linux-64=3.10 libunwind=1.8 zlib=1.3
	touch $@

$(SOURCES)/.ready:
	BINARIES='$(BINARIES)' packaging/fetch-sources $(@D) $(SOURCE_PACKAGES)
	touch $@

$(STATIC)/lib%.a: $(SOURCES)/.ready $(TOOLCHAIN)
	mkdir -p $(call header_folder,$*)
	cp $(addprefix $(SOURCES)/,$($*_headers)) $(call header_folder,$*)
	$(CC) $(CFLAGS) -w -fPIC $($*_flags) -c -o $(@:.a=.o) $(SOURCES)/$($*_source)
	$(AR) rcs $@ $(@:.a=.o)

$(STATIC)/libz.a: $(SOURCES)/.ready $(TOOLCHAIN)
	mkdir -p $(STATIC)/include
	cp $(ZLIB_HEADERS)/zlib.h $(ZLIB_HEADERS)/zconf.h $(STATIC)/include
	cp $(ZLIB)/libz.a $@

# The demangler's permission to link is stated only at the head of its file.
$(OUT)/THIRD-PARTY-NOTICES: $(SOURCES)/.ready $(TOOLCHAIN)
	sed '/^\*\//q' $(SOURCES)/$(iberty_source) >$(OUT)/demangler-licence
	for licence in cJSON=$(SOURCES)/cjson/LICENSE CivetWeb=$(SOURCES)/civetweb/LICENSE.md \
		CivetWeb=$(SOURCES)/civetweb/debian/copyright libiberty=$(OUT)/demangler-licence \
		protobuf-c=$(SOURCES)/protobuf-c/LICENSE $(LICENCES); do \
		printf '\n==== %s ====\n\n' "$${licence%%=*}" && cat "$${licence#*=}" || exit; \
	done >$@

stage: $(ARCHIVES) $(NOTICES)
	rm -rf $(STAGE)
	$(MAKE) all install BUILD=$(OUT)/objects CC='$(CC)' CFLAGS='$(CFLAGS)' $(SETTINGS) \
		SANITIZE= CIVETWEB=yes DESTDIR=$(STAGE) PREFIX= LIBDIR=/lib/tftrace
	test -e $(OUT)/objects/cupti/with.choice
	$(if $(NOTICES),install -m 644 $(NOTICES) $(STAGE)/share/doc/tftrace)
ifeq ($(LIBRARIES),portable)
	install -m 644 $(CONDA)/lib/libunwind.so.8 $(STAGE)/lib/tftrace
	packaging/check-portable $(STAGE)/bin/* $(STAGE)/lib/tftrace/*
endif
