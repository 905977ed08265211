LIBRARY_SOURCES += cupti/absent.c
