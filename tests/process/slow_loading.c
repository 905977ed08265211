/*
 * slow_loading.c - a library whose constructor makes many lookups, and a program that loads it
 * while another thread makes one.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define LOOKUPS 1000

#ifdef AS_LIBRARY

extern sem_t loading;

__attribute__((constructor)) static void look_up_many(void)
{
	int found = 0;

	sem_post(&loading);
	usleep(200000);
	for (int i = 0; i < LOOKUPS; i++)
		found += !!dlsym(RTLD_DEFAULT, "malloc");
	printf("%d found\n", found);
}

#else

sem_t loading;

static void *look_up_one(void *unused)
{
	(void)unused;
	sem_wait(&loading);
	return dlsym(RTLD_DEFAULT, "malloc");
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&loading, 0, 0);
	if (argc < 2 || pthread_create(&thread, NULL, look_up_one, NULL) ||
	    !dlopen(argv[1], RTLD_NOW))
		return 1;
	return pthread_join(thread, NULL);
}

#endif
