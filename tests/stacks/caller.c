/* Runs eager ops through TensorFlow's C library, from functions whose names the tests know. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void *library, *status, *context;

static void *call(const char *name, void *a, const void *b, void *c, void *d)
{
	return ((void *(*)(void *, const void *, void *, void *))dlsym(library, name))(a, b, c, d);
}

void handle(int request) __asm__("_ZN6server6handleEi");
void handle(int request)
{
	void *op = call("TFE_NewOp", context, "NoOp", status, NULL);
	int outputs = 0;

	(void)request;
	call("TFE_Execute", op, NULL, &outputs, status);
	call("TFE_DeleteOp", op, NULL, NULL, NULL);
}

/* On pages of the stack that the unwinder has not yet tested. */
static void handle_deep(void)
{
	volatile char room[256 * 1024];

	room[0] = 1;
	handle(room[0]);
}

/* As a daemon would. Nothing may read or write the files that take the freed numbers. */
static int reuse_descriptors(const char *path)
{
	struct stat file;
	int last = 0;

	for (int descriptor = 3; descriptor < 64; descriptor++)
		close(descriptor);
	while (last >= 0 && last < 63)
		last = open(path, O_RDWR | O_CREAT, 0600);
	handle_deep();
	for (int descriptor = 3; descriptor < 64; descriptor++) {
		if (fstat(descriptor, &file) || !S_ISREG(file.st_mode) || file.st_size)
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	Dl_info thrower;

	library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	if (!library)
		return 2;
	status = call("TF_NewStatus", NULL, NULL, NULL, NULL);
	context = call("TFE_NewContext", call("TFE_NewContextOptions", NULL, NULL, NULL, NULL),
	               status, NULL, NULL);
	handle(1);
	if (dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &thrower))
		puts(thrower.dli_fname);
	return argc > 2 ? reuse_descriptors(argv[2]) : 0;
}
