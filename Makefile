# `make` builds build/raysphere. The other targets are in mk/, a file for each job.

VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' client/python/src/raysphere/_version.py)
BUILD ?= build
# Sanitizers to build with, such as address,undefined. Give such a build a BUILD folder of its own.
SANITIZE ?=

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PROJECT_CPPFLAGS := -Iserver -I. -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -DRAYSPHERE_VERSION='"$(VERSION)"'
COMPILE_FLAGS = $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(SANITIZER_FLAGS) -pthread -MMD -MP
LIBRARIES := -lOpenCL -lmicrohttpd -lcjson -lsqlite3 -lstdc++ -lm
LINK = $(CC) $(SANITIZER_FLAGS) -pthread $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(LDLIBS)

SOURCES := $(wildcard server/*.c server/*/*.c server/*/*.cpp)
EMBEDDED := $(sort $(wildcard kernels/* schema/*.sql schema/*.json server/web/*.* client/js/src/*.js))
OBJECTS := $(SOURCES:%=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded_files.o

.DELETE_ON_ERROR:
.PHONY: all clean

all: $(BUILD)/raysphere

$(BUILD)/raysphere: $(OBJECTS)
	$(LINK)

# The daemon without its main function, for tests to link with.
$(BUILD)/libraysphere.a: $(filter-out %/main.c.o,$(OBJECTS))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/objects/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(COMPILE_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMPILE_FLAGS) $(CXXFLAGS) -c -o $@ $<

$(BUILD)/objects/embedded_files.o: scripts/embed $(EMBEDDED)
	@mkdir -p $(@D)
	scripts/embed $(EMBEDDED) > $(@:.o=.c)
	$(CC) -std=c11 $(PROJECT_CPPFLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

clean:
	$(RM) -r $(BUILD)

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d)
