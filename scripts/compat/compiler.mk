# PGXS calls the compiler that built the server. A binary distribution such as
# conda-forge's comes without it, so make do with the system's.
ifeq ($(shell command -v $(firstword $(shell $(PG_CONFIG) --cc))),)
override CC = cc
override with_llvm = no
PG_CPPFLAGS += -idirafter scripts/compat
UNPORTABLE_CFLAGS = -Wmissing-variable-declarations
endif
