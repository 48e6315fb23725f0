# Two libraries, so that what only starts workers does not link Z3.
find_package(Threads REQUIRED)
add_library(sg_pool STATIC pool.c process.c threads.c)
target_link_libraries(sg_pool PUBLIC sg_solver Threads::Threads)

add_library(sg_worker STATIC worker.c)
target_include_directories(sg_worker SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
target_link_libraries(sg_worker PRIVATE sg_pool ${Z3_LIBRARY})
if(SHAPEGUARD_SANITIZE)
  target_compile_definitions(sg_worker PRIVATE SG_SANITIZED)
endif()
