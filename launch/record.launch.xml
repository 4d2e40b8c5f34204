<?xml version="1.0"?>
<!-- Records what `wivi import` needs. Drive the robot around while SLAM or AMCL runs. -->
<launch>
  <arg name="bag" default="survey_bag" description="A new folder for the recording."/>
  <arg name="images" default="image_raw/compressed" description="Image topic to record for each camera_NAME. image_raw also works, but four cameras then write 50 MB per second."/>
  <arg name="camera_topics" default=""
       description="NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."/>
  <arg name="namespace" default="" description="The robot's namespace."/>

  <let name="signals" value="wifi/(csi|scan)|camera_[^/]+/(camera_info|$(var images))"/>
  <let name="prefix" value="$(eval '&quot;$(var namespace)&quot;.strip(&quot;/&quot;)')"/>
  <!-- Each topic in camera_topics, and the camera_info beside it. -->
  <let name="topics" value="$(eval '[pair.partition(&quot;:=&quot;)[2].lstrip(&quot;/&quot;) for pair in &quot;$(var camera_topics)&quot;.replace(&quot;,&quot;, &quot; &quot;).split()]')"/>
  <let name="named" value="$(eval '&quot;&quot;.join(&quot;|&quot; + topic + &quot;|&quot; + &quot;&quot;.join(topic.removesuffix(&quot;/compressed&quot;).rpartition(&quot;/&quot;)[:2]) + &quot;camera_info&quot; for topic in $(var topics))')"/>
  <!-- Time for the recorder to finish the bag. Humble does not take this as an attribute. -->
  <let name="sigterm_timeout" value="30"/>

  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
  <executable output="screen"
              cmd="ros2 bag record --output $(var bag) --regex ^(/$(var prefix))?/(tf|tf_static|map|odom|amcl_pose|wivi/status|$(var signals)$(var named))$"/>
</launch>
