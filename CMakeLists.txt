cmake_minimum_required(VERSION 3.18)
# The version is stated in the Python package, which can be installed by itself.
file(STRINGS clients/python/src/shapeguard/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS clients/python/src/shapeguard/__init__.py)
project(shapeguard VERSION ${version} LANGUAGES C
        DESCRIPTION "A shape reasoner for machine-learning compilers")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(SHAPEGUARD_WERROR "Treat warnings as errors" OFF)
set(SHAPEGUARD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Python rounds after every float operation, so the evaluator must not fuse any.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE SG_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
if(SHAPEGUARD_WERROR)
  add_compile_options(-Werror)
endif()
if(SHAPEGUARD_SANITIZE)
  add_compile_options(-fsanitize=${SHAPEGUARD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${SHAPEGUARD_SANITIZE})
endif()

include(GNUInstallDirs)

# CMAKE_PREFIX_PATH chooses another Z3 than the system's.
find_package(PkgConfig)
find_path(Z3_INCLUDE_DIR z3.h PATH_SUFFIXES z3)
find_library(Z3_LIBRARY z3)
find_path(NANOPB_INCLUDE_DIR pb_decode.h PATH_SUFFIXES nanopb)
find_library(NANOPB_LIBRARY protobuf-nanopb)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(GMP IMPORTED_TARGET gmp)
  pkg_check_modules(UV IMPORTED_TARGET libuv)
  pkg_check_modules(CJSON IMPORTED_TARGET libcjson)
  pkg_check_modules(ZIP IMPORTED_TARGET libzip)
endif()
foreach(need PKG_CONFIG_FOUND:pkg-config Z3_INCLUDE_DIR:libz3-dev Z3_LIBRARY:libz3-dev
             NANOPB_INCLUDE_DIR:libnanopb-dev NANOPB_LIBRARY:libnanopb-dev GMP_FOUND:libgmp-dev
             UV_FOUND:libuv1-dev CJSON_FOUND:libcjson-dev ZIP_FOUND:libzip-dev)
  string(REGEX MATCH "(.*):(.*)" need ${need})
  if(NOT ${CMAKE_MATCH_1})
    list(APPEND missing ${CMAKE_MATCH_2})
  endif()
endforeach()
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Libraries are missing. On Debian or Ubuntu, install them with:\n"
                      "  apt-get install ${missing}")
endif()

add_subdirectory(solver)
add_subdirectory(solver/z3)
add_subdirectory(guards)
add_subdirectory(server)
add_subdirectory(clients/c)
add_subdirectory(clients/cli)
add_subdirectory(clients/python)

# A Z3 from another prefix must still be found once the program is installed.
set_target_properties(shapeguard PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS shapeguard)
install(FILES ${PROJECT_BINARY_DIR}/share/shapeguard.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/share/shapeguard.bash RENAME shapeguard
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/share/_shapeguard
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES docs/examples/shapeguard.service DESTINATION lib/systemd/user)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The shapeguard maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Decides questions about symbolic tensor shapes, emits the guards that
decide recompilation, and reports constraint violations with a failing size and a fix.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND AND NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests)
else()
  message(STATUS "cmocka was not found, so the tests will not be built")
endif()
