#include "cupti/search.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/link/probe.h"

#define CUPTI "libcupti.so"
#define RUNTIME "libcudart.so."
#define MAX_SITES 4
#define LAST_MINOR_OF_11 8 /* before CUDA 12, the soname had the minor version too */

/* What the loaded modules give away. Each is a path, or "". */
struct clues {
	char cupti[PATH_MAX];
	char runtime_folder[PATH_MAX];
	int runtime_major;
	char sites[MAX_SITES][PATH_MAX]; /* Python's site-packages */
	char program_folder[PATH_MAX];
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static int major_of(const char *version)
{
	return (int)strtol(version, NULL, 10);
}

static void copy_start(char into[PATH_MAX], const char *path, const char *end)
{
	snprintf(into, PATH_MAX, "%.*s", (int)(end - path), path);
}

static void note_site(struct clues *clues, const char *path)
{
	const char *end = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");

	if (!end)
		return;
	end = strchr(end + 1, '/') + 1;
	for (int i = 0; i < MAX_SITES; i++) {
		if (!clues->sites[i][0])
			copy_start(clues->sites[i], path, end);
		if (starts_with(path, clues->sites[i]))
			return;
	}
}

/* Only copies: a dlopen from here could deadlock with another thread's. */
static int note_module(struct dl_phdr_info *module, size_t size, void *context)
{
	const char *path = module->dlpi_name ?: "";
	const char *name = basename(path);
	struct clues *clues = context;

	(void)size;
	if (starts_with(name, CUPTI) && !clues->cupti[0])
		copy_start(clues->cupti, path, strchr(path, '\0'));
	if (starts_with(name, RUNTIME) && !clues->runtime_major) {
		copy_start(clues->runtime_folder, path, name);
		clues->runtime_major = major_of(name + strlen(RUNTIME));
	}
	note_site(clues, path);
	return 0;
}

static void gather(struct clues *clues)
{
	dl_iterate_phdr(note_module, clues);
	if (readlink("/proc/self/exe", clues->program_folder, PATH_MAX - 1) > 0)
		*basename(clues->program_folder) = '\0';
}

static bool load(struct tft_cupti_search *search, const char *path)
{
	search->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!search->handle)
		snprintf(search->error, sizeof(search->error), "%s", dlerror());
	return search->handle != NULL;
}

static bool load_from(struct tft_cupti_search *search, int major, const char *root,
                      const char *under)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *folder;
	int length;

	if (!root || !root[0])
		return false;
	length = snprintf(path, sizeof(path), "%s%s%s", root,
	                  strchr(root, '\0')[-1] == '/' ? "" : "/", under);
	folder = length < PATH_MAX - NAME_MAX - 1 ? opendir(path) : NULL;
	if (!folder)
		return false;
	while (!search->handle && (entry = readdir(folder))) {
		if (!starts_with(entry->d_name, CUPTI ".") ||
		    major_of(entry->d_name + strlen(CUPTI ".")) != major)
			continue;
		snprintf(path + length, sizeof(path) - length, "%s", entry->d_name);
		load(search, path);
	}
	closedir(folder);
	return search->handle != NULL;
}

/* LD_LIBRARY_PATH and the loader's cache. That a guessed name is absent is no error to report. */
static bool load_by_soname(struct tft_cupti_search *search, int major)
{
	char name[32];

	for (int minor = major < 12 ? LAST_MINOR_OF_11 : -1; minor >= -1 && !search->handle;
	     minor--) {
		if (minor < 0)
			snprintf(name, sizeof(name), CUPTI ".%d", major);
		else
			snprintf(name, sizeof(name), CUPTI ".%d.%d", major, minor);
		search->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	}
	return search->handle != NULL;
}

/* The places that belong to this program: beside its libcudart, in its Python, in its conda. */
static bool load_own(struct tft_cupti_search *search, const struct clues *clues, int major)
{
	static const char *const near_runtime[] = { "", "../../cuda_cupti/lib/",
		                                    "../extras/CUPTI/lib64/",
		                                    "../../../extras/CUPTI/lib64/" };
	static const char *const in_site[] = { "nvidia/cuda_cupti/lib/", "nvidia/cu13/lib/" };

	for (size_t i = 0; i < TFT_COUNT_OF(near_runtime); i++)
		if (load_from(search, major, clues->runtime_folder, near_runtime[i]))
			return true;
	for (size_t site = 0; site < MAX_SITES; site++)
		for (size_t i = 0; i < TFT_COUNT_OF(in_site); i++)
			if (load_from(search, major, clues->sites[site], in_site[i]))
				return true;
	return load_from(search, major, clues->program_folder, "../lib/") ||
	       load_from(search, major, getenv("CONDA_PREFIX"), "lib/");
}

/* The loader would take any version from its cache before a wanted one from the user's path. */
static bool load_from_library_path(struct tft_cupti_search *search, const struct clues *clues,
                                   int major)
{
	char *folders = strdup(getenv("LD_LIBRARY_PATH") ?: "");
	char *rest = folders;

	(void)clues;
	while (rest && !load_from(search, major, strsep(&rest, ":"), ""))
		;
	free(folders);
	return search->handle != NULL;
}

static bool load_shared(struct tft_cupti_search *search, const struct clues *clues, int major)
{
	const char *toolkit = getenv("CUDA_HOME") ?: getenv("CUDA_PATH") ?: "/usr/local/cuda";

	(void)clues;
	return load_from(search, major, toolkit, "extras/CUPTI/lib64/") ||
	       load_from(search, major, toolkit, "lib64/") || load_by_soname(search, major);
}

/* The runtime's version from anywhere; failing that, the nearest place's newest. */
static bool load_best(struct tft_cupti_search *search, const struct clues *clues)
{
	static bool (*const places[])(struct tft_cupti_search *, const struct clues *,
	                              int) = { load_own, load_from_library_path, load_shared };
	int newest = TFT_CUPTI_NEWEST_MAJOR;

	if (search->driver_major && search->driver_major < newest)
		newest = search->driver_major;
	for (size_t i = 0; i < TFT_COUNT_OF(places) && clues->runtime_major; i++)
		if (places[i](search, clues, clues->runtime_major))
			return true;
	for (size_t i = 0; i < TFT_COUNT_OF(places); i++)
		for (int major = newest; major >= TFT_CUPTI_OLDEST_MAJOR; major--)
			if (places[i](search, clues, major))
				return true;
	return false;
}

int tft_cupti_search(struct tft_cupti_search *search, const char *path)
{
	struct clues *clues;

	if (path[0])
		return load(search, path) ? 0 : -ENOENT;
	clues = calloc(1, sizeof(*clues));
	if (!clues)
		return -ENOMEM;
	gather(clues);
	search->runtime_major = clues->runtime_major;
	/* Two copies in one process would fight over the driver. */
	if (clues->cupti[0])
		load(search, clues->cupti);
	else
		load_best(search, clues);
	free(clues);
	return search->handle ? 0 : -ENOENT;
}
