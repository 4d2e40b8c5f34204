<?xml version="1.0"?>
<!-- A localizer for each of several robots, over compressed images. -->
<launch>
  <arg name="robots" description="Namespaces of the robots, separated by commas."/>
  <arg name="publish_tf" default="false" description="Publish each robot's map->odom."/>
  <arg name="shared_tf" default="false"
       description="If true, all robots use /tf, with frames like ROBOT/odom. If false, each robot uses ROBOT/tf."/>

  <let name="this_file" value="$(filename)"/>
  <let name="robot" value="$(eval '&quot;$(var robots)&quot;.partition(&quot;,&quot;)[0].strip(&quot; /&quot;)')"/>
  <let name="others" value="$(eval '&quot;$(var robots)&quot;.partition(&quot;,&quot;)[2].strip()')"/>

  <group>
    <set_parameter name="image_transport" value="compressed"/>
    <set_parameter name="publish_tf" value="$(var publish_tf)"/>
    <set_parameter if="$(var shared_tf)" name="odom_frame" value="$(var robot)/odom"/>
    <set_parameter if="$(var shared_tf)" name="base_frame" value="$(var robot)/base_link"/>
    <include file="$(find-pkg-share wivi_localization)/launch/localizer.launch.xml">
      <arg name="namespace" value="$(var robot)"/>
      <arg name="shared_tf" value="$(var shared_tf)"/>
    </include>
  </group>

  <!-- XML launch files have no loop, so this one includes itself for the other robots. -->
  <include if="$(eval 'bool(&quot;$(var others)&quot;)')" file="$(var this_file)">
    <arg name="robots" value="$(var others)"/>
  </include>
</launch>
