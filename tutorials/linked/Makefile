# PKG_CONFIG_PATH=PREFIX/lib/pkgconfig make
CFLAGS += $(shell pkg-config --cflags petsckk)
LDLIBS += $(shell pkg-config --libs petsckk)

linked: linked.c
