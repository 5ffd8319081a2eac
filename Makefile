EXTENSION = broker
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(dir $(firstword $(MAKEFILE_LIST)))broker.control)

MODULE_big = broker
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA_built = broker--$(EXTVERSION).sql

PG_CPPFLAGS = -Isrc $(shell xml2-config --cflags)
PG_CFLAGS = -Wno-declaration-after-statement -fno-semantic-interposition
SHLIB_LINK = $(shell xml2-config --libs)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard src/*.h src/*/*.h)

# The numbers in the files' names give their order.
broker--$(EXTVERSION).sql: $(sort $(wildcard src/sql/*.sql))
	cat $^ > $@
