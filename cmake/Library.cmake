# The installable library: find_package(lusi) gives lusi::lusi.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(LAPACK REQUIRED)

add_library(lusi STATIC ${lusi_objects} src/linalg/blas_linked.cpp)
add_library(lusi::lusi ALIAS lusi)
target_compile_features(lusi PUBLIC cxx_std_20)
target_include_directories(lusi
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(lusi PUBLIC Eigen3::Eigen PRIVATE LAPACK::LAPACK Threads::Threads ${CMAKE_DL_LIBS})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lusi)
install(TARGETS lusi EXPORT lusiTargets)
install(DIRECTORY include/lusi TYPE INCLUDE)
install(EXPORT lusiTargets NAMESPACE lusi:: DESTINATION ${package_folder})
write_basic_package_version_file(lusiConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/lusiConfig.cmake ${PROJECT_BINARY_DIR}/lusiConfigVersion.cmake
        DESTINATION ${package_folder})
