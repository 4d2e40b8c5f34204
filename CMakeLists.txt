cmake_minimum_required(VERSION 3.20)
project(wivi_localization)

option(INSTALL_PYTHON_PACKAGES "Off when pip serves them from the checkout" ON)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)
# The generator exports NumPy's headers, which CMake refuses when they lie in the checkout's venv.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
endif()

if(INSTALL_PYTHON_PACKAGES)
  foreach(package wivi wivi_cli wivi_ros lrf_wivi_ros jvwl_ros)
    ament_python_install_package(${package})
  endforeach()
  # These are links in the checkout, and would dangle once installed.
  set(bag_types ${PYTHON_INSTALL_DIR}/wivi/recordings/msg)
  install(FILES msg/AccessPoint.msg msg/Csi.msg msg/Fix.msg msg/Status.msg msg/WifiScan.msg
    DESTINATION ${bag_types})
endif()

# An executable names the Python that built it, so it finds that venv's packages from any shell.
function(install_node name module)
  configure_file(scripts/node.in nodes/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/nodes/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()

install_node(csi_driver lrf_wivi_ros.csi_driver)
install_node(lrf_wivi_node lrf_wivi_ros.lrf_wivi_node)
install_node(rssi_scanner jvwl_ros.rssi_scanner)
install_node(jvwl_node jvwl_ros.jvwl_node)
install_node(surveyor wivi_ros.surveyor.node)
install_node(sim_robot wivi_ros.sim_robot)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
