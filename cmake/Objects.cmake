# Compiles the mathematics once, for both the library and the extension: sets lusi_objects.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*.simd.cpp)
list(REMOVE_ITEM sources ${simd_sources} ${PROJECT_SOURCE_DIR}/src/linalg/blas_linked.cpp)

add_library(lusi_internal INTERFACE)
target_include_directories(lusi_internal INTERFACE include src)
target_link_libraries(lusi_internal INTERFACE Eigen3::Eigen Threads::Threads)

add_library(lusi_portable OBJECT ${sources})
target_link_libraries(lusi_portable PRIVATE lusi_internal)
set(lusi_objects $<TARGET_OBJECTS:lusi_portable>)

# Vector loops are compiled for each instruction set; src/linalg/simd.h picks one at run time.
function(add_simd_objects isa)
  add_library(lusi_${isa} OBJECT ${simd_sources})
  target_link_libraries(lusi_${isa} PRIVATE lusi_internal)
  target_compile_options(lusi_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_compile_definitions(lusi_${isa} PRIVATE LUSI_ISA=${isa})
  set(lusi_objects ${lusi_objects} $<TARGET_OBJECTS:lusi_${isa}> PARENT_SCOPE)
endfunction()

add_simd_objects(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_simd_objects(avx2 -mavx2 -mfma)
  add_simd_objects(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()
