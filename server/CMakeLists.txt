
# The service needs no event loop, so that the C library can link it without libuv.
file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c methods/*.c rpc/*.c state/*.c)
add_library(sg_service STATIC ${sources})
target_link_libraries(sg_service PUBLIC sg_guards sg_pool)

file(GLOB sources CONFIGURE_DEPENDS daemon/*.c)
add_library(sg_daemon STATIC ${sources})
target_link_libraries(sg_daemon PUBLIC sg_service sg_worker PkgConfig::UV)
