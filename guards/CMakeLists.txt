pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sg_guards STATIC ${sources})
target_link_libraries(sg_guards PUBLIC sg_solver PkgConfig::CJSON PkgConfig::ZIP ${NANOPB_LIBRARY}
                                       ${CMAKE_DL_LIBS})
target_include_directories(sg_guards SYSTEM PRIVATE ${NANOPB_INCLUDE_DIR})
