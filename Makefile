# `make` builds the daemon, build/raysphere, and the library, build/libraysphere.so.
# The other targets are in mk/, a file for each job.

VERSION_FILE := client/python/src/raysphere/_version.py
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' $(VERSION_FILE))
# The number rises when a program that was built against the library would no longer work.
SONAME := libraysphere.so.0
BUILD ?= build
# Sanitizers to build with, such as address,undefined. Give such a build a BUILD folder of its own.
SANITIZE ?=

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PROJECT_CPPFLAGS := -Iserver -I. -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -DRAYSPHERE_VERSION='"$(VERSION)"'
POSITION_FLAGS := -fPIC -fno-semantic-interposition
COMPILE_FLAGS = $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(SANITIZER_FLAGS) $(POSITION_FLAGS) -pthread -MMD -MP
# The C++ runtime is linked in where it can be: once loaded, the system's hides the newer one that a driver may bring.
CXX_RUNTIME = -static-libgcc $(or $(wildcard $(shell $(CXX) -print-file-name=libstdc++.a)),-lstdc++)
LIBRARIES = -lOpenCL -lcjson -lsqlite3 $(CXX_RUNTIME) -lm -ldl
LINK = $(CC) $(SANITIZER_FLAGS) -pthread $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBRARIES) $(LDLIBS)

SOURCES := $(wildcard server/*.c server/*/*.c server/*/*/*.c server/*/*.cpp)
EMBEDDED := $(sort $(wildcard kernels/*/* schema/*.sql schema/*.json server/web/*.* client/js/src/*.js))
OBJECTS := $(SOURCES:%=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded_files.o
DAEMON_OBJECTS := $(filter $(BUILD)/objects/server/http/% %/main.c.o,$(OBJECTS))
LIBRARY_OBJECTS := $(filter $(BUILD)/objects/server/library/%,$(OBJECTS))
COMMON_OBJECTS := $(filter-out $(DAEMON_OBJECTS) $(LIBRARY_OBJECTS),$(OBJECTS))

.DELETE_ON_ERROR:
.PHONY: all clean

all: $(BUILD)/raysphere $(BUILD)/libraysphere.so

$(BUILD)/raysphere: $(DAEMON_OBJECTS) $(COMMON_OBJECTS)
	$(LINK) -lmicrohttpd

# SQLite keeps pointers into the library, so dlclose must leave it loaded.
$(BUILD)/libraysphere.so: $(LIBRARY_OBJECTS) $(COMMON_OBJECTS) server/library/exports.map
	$(LINK) -shared -Wl,-z,nodelete -Wl,-soname,$(SONAME) -Wl,--version-script=$(lastword $^)

# For the tests that call the engine's inner functions.
$(BUILD)/internals.a: $(COMMON_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/objects/%.c.o: %.c $(VERSION_FILE) Makefile
	@mkdir -p $(@D)
	$(CC) -std=c11 $(COMPILE_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/%.cpp.o: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMPILE_FLAGS) $(CXXFLAGS) -c -o $@ $<

$(BUILD)/objects/embedded_files.o: scripts/embed $(EMBEDDED) Makefile
	@mkdir -p $(@D)
	@scripts/embed $(EMBEDDED) > $(@:.o=.c)
	$(CC) -std=c11 $(PROJECT_CPPFLAGS) $(POSITION_FLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

clean:
	$(RM) -r $(BUILD)

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d)
