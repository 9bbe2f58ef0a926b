cmake_minimum_required(VERSION 3.22)
project(lusi VERSION 0.1.0 LANGUAGES CXX)

option(LUSI_LIBRARY "Build and install the C++ library, which links to BLAS and LAPACK" ON)
option(LUSI_PYTHON "Build the Python extension, which borrows SciPy's BLAS and LAPACK" OFF)
option(LUSI_TESTS "Build the C++ tests, examples and benchmarks" OFF)
option(LUSI_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(LUSI_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
               OPTIONAL_COMPONENTS Development.SABIModule)
  list(APPEND CMAKE_PREFIX_PATH "${Python_SITEARCH}")
endif()
# pip's Eigen, cmeel-eigen, lives in site-packages/cmeel.prefix.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE pip_prefixes)
find_package(Eigen3 REQUIRED NO_MODULE PATHS ${pip_prefixes})
find_package(Threads REQUIRED)

# Double-double arithmetic needs every product rounded by itself, so nothing is fused by default.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                    -Wno-maybe-uninitialized -Wno-restrict -ffp-contract=off -fno-math-errno
                    $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option>)
if(LUSI_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Objects.cmake)
if(LUSI_LIBRARY)
  include(cmake/Library.cmake)
endif()
if(LUSI_PYTHON)
  add_subdirectory(python)
endif()
if(LUSI_TESTS)
  include(cmake/Programs.cmake)
endif()
