include(${CMAKE_CURRENT_LIST_DIR}/wheels.cmake)

option(CPP_TYPE_SUPPORT "Generate the types for C++ too; rclpy uses those for C" ON)

# Build every definition in the project's folder. The arguments are the packages that they use.
macro(generate_interfaces)
  foreach(dependency ament_cmake rosidl_default_generators ${ARGV})
    find_package(${dependency} REQUIRED)
  endforeach()
  drop_missing_include_folders()
  if(NOT CPP_TYPE_SUPPORT)
    list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
  endif()

  file(GLOB definitions RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
  rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES ${ARGV})

  # A unity build reads the headers once for each library, not once for each type. The C++ types'
  # templates depend on the order of the files, and the type descriptions reuse static names.
  set(libraries generator_c generator_py typesupport_c typesupport_fastrtps_c typesupport_introspection_c)
  foreach(library IN LISTS libraries)
    if(TARGET ${PROJECT_NAME}__rosidl_${library})
      set_target_properties(${PROJECT_NAME}__rosidl_${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()
  get_target_property(descriptions ${PROJECT_NAME}__rosidl_generator_c SOURCES)
  list(FILTER descriptions INCLUDE REGEX "__description\\.c$")
  set_property(SOURCE ${descriptions} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

  ament_export_dependencies(rosidl_default_runtime)
  ament_package()
endmacro()
