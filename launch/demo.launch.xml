<?xml version="1.0"?>
<!-- From a map to a working localizer: the surveyor drives the simulated robot through the
     building and trains a model, which the localizer then loads. -->
<launch>
  <arg name="domain" default="87" description="ROS domain of the demo. No real robot may use this domain."/>
  <arg name="rooms" default="6" description="Number of rooms in the building: 1 or an even number."/>
  <arg name="time_factor" default="4.0" description="Maximum speed of simulated time, in simulated seconds per real second."/>
  <arg name="database" default="demo_site.db" description="The survey database. It is created if it is missing."/>
  <arg name="model" default="demo_model" description="The model folder. It is created if it is missing."/>
  <arg name="start" default="survey" description="Goal that the surveyor runs at the start. If the model exists, none skips the survey."/>

  <group>
    <!-- The surveyor sends goals, and they must never reach a real robot. -->
    <set_env name="ROS_DOMAIN_ID" value="$(var domain)"/>
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
    <set_env name="ROS_STATIC_PEERS" value=""/>
    <set_env name="ROS_DISCOVERY_SERVER" value=""/>
    <set_env name="ROS_LOCALHOST_ONLY" value="1"
             if="$(eval &quot;'$(env ROS_DISTRO none)' == 'humble'&quot;)"/>

    <node pkg="wivi_localization" exec="sim_robot" output="screen">
      <param name="rooms" value="$(var rooms)"/>
      <param name="publish_clock" value="true"/>
      <param name="time_factor" value="$(var time_factor)"/>
      <param name="compressed" value="true"/>
      <param name="camera_hz" value="3.0"/>
    </node>
    <include file="$(find-pkg-share wivi_localization)/launch/survey.launch.xml">
      <arg name="use_sim_time" value="true"/>
    </include>
  </group>
</launch>
