file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sg_guards STATIC ${sources})
target_link_libraries(sg_guards PUBLIC sg_solver PkgConfig::CJSON PkgConfig::ZIP ${NANOPB_LIBRARY}
                                       ${CMAKE_DL_LIBS})
target_include_directories(sg_guards SYSTEM PRIVATE ${NANOPB_INCLUDE_DIR})
