# `tftrace record` begins and ends a launch with the same code as the library.
TOOL_SOURCES += $(addprefix preload/,folder.c launch.c merge.c options.c system.c warn.c)
