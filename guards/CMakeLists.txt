pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sg_guards STATIC ${sources})
target_link_libraries(sg_guards PUBLIC sg_solver PkgConfig::CJSON PkgConfig::ZIP ${CMAKE_DL_LIBS})
