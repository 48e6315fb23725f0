add_library(sg_link STATIC link.c link_local.c)
target_link_libraries(sg_link PUBLIC sg_service)

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})

# Each library takes from the static ones only what it uses, and exports only the public headers.
function(add_public_library library export_name description)
  add_library(lib${library} SHARED handle.c env.c models.c ${ARGN})
  target_link_libraries(lib${library} PRIVATE sg_link ${CMAKE_DL_LIBS})
  target_link_options(lib${library} PRIVATE -Wl,--as-needed -Wl,--exclude-libs,ALL)
  target_include_directories(lib${library} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(lib${library} PROPERTIES
                        OUTPUT_NAME ${library} EXPORT_NAME ${export_name}
                        VERSION ${PROJECT_VERSION} SOVERSION 0
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  configure_file(library.pc.in ${library}.pc @ONLY)
  install(TARGETS lib${library} EXPORT shapeguard)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

add_public_library(shapeguard shapeguard "${PROJECT_DESCRIPTION}" open.c)
add_public_library(shapeguard-client client "A client of the shapeguard daemon")

add_executable(prune_cat examples/prune_cat.c)
target_link_libraries(prune_cat PRIVATE libshapeguard)
add_executable(pick_index_type examples/pick_index_type.c)
target_link_libraries(pick_index_type PRIVATE libshapeguard)
add_executable(plan_buffers examples/plan_buffers.c)
target_link_libraries(plan_buffers PRIVATE libshapeguard-client)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(shapeguard-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT shapeguard NAMESPACE shapeguard:: FILE shapeguard-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/shapeguard)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shapeguard-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/shapeguard)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/shapeguard TYPE INCLUDE)
install(DIRECTORY examples TYPE DOC)
