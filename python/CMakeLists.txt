find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP ${bindings})
target_sources(_core PRIVATE ${lusi_objects})
target_link_libraries(_core PRIVATE lusi_internal)
target_compile_definitions(_core PRIVATE LUSI_VERSION="${PROJECT_VERSION}")

set(package ${CMAKE_CURRENT_BINARY_DIR})
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  DEPENDS _core)
if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION lusi)
  install(FILES ${package}/_core.pyi DESTINATION lusi)
else()
  # In a checkout the extension sits beside the sources, so PYTHONPATH=python is all it takes.
  add_custom_target(extension ALL DEPENDS _core_stub
    COMMAND install -C $<TARGET_FILE:_core> ${package}/_core.pyi ${CMAKE_CURRENT_SOURCE_DIR}/lusi)
endif()
