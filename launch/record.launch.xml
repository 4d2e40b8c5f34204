<?xml version="1.0"?>
<!-- Records what `wivi import` needs. Drive the robot around while SLAM or AMCL runs. -->
<launch>
  <arg name="bag" default="survey_bag" description="A new folder for the recording."/>
  <arg name="images" default="image_raw/compressed" description="Image topic to record for each camera_NAME. A running camera that has no compressed topic is recorded from image_raw, at about 12 MB per second."/>
  <arg name="camera_topics" default=""
       description="NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."/>
  <arg name="namespace" default="" description="The robot's namespace."/>

  <let name="signals" value="wifi/(csi|scan)|camera_[^/]+/(camera_info|$(var images))"/>
  <let name="prefix" value="$(eval '&quot;$(var namespace)&quot;.strip(&quot;/&quot;)')"/>
  <!-- The cameras that publish only raw images. -->
  <let name="listed" value="$(command 'ros2 topic list --no-daemon --spin-time 2' ignore)"/>
  <let name="published" value="$(eval '&quot;&quot;&quot;$(var listed)&quot;&quot;&quot;.split()')"/>
  <let name="raw" value="$(eval '&quot;&quot;.join(&quot;|&quot; + topic.split(&quot;/&quot;)[-2] + &quot;/image_raw&quot; for topic in $(var published) if topic.endswith(&quot;/image_raw&quot;) and topic.rpartition(&quot;/camera_&quot;)[:2] == (&quot;/$(var prefix)&quot;.rstrip(&quot;/&quot;), &quot;/camera_&quot;) and topic + &quot;/compressed&quot; not in $(var published))')"/>
  <!-- Each topic in camera_topics, and the camera_info beside it. -->
  <let name="topics" value="$(eval '[pair.partition(&quot;:=&quot;)[2].lstrip(&quot;/&quot;) for pair in &quot;$(var camera_topics)&quot;.replace(&quot;,&quot;, &quot; &quot;).split()]')"/>
  <let name="named" value="$(eval '&quot;&quot;.join(&quot;|&quot; + topic + &quot;|&quot; + &quot;&quot;.join(topic.removesuffix(&quot;/compressed&quot;).rpartition(&quot;/&quot;)[:2]) + &quot;camera_info&quot; for topic in $(var topics))')"/>
  <!-- Time for the recorder to finish the bag. Humble does not take this as an attribute. -->
  <let name="sigterm_timeout" value="30"/>

  <include file="$(find-pkg-share wivi_localization)/launch/wifi.launch.xml"/>
  <executable output="screen"
              cmd="ros2 bag record --output $(var bag) --regex ^(/$(var prefix))?/(tf|tf_static|map|odom|amcl_pose|wivi/status|$(var signals)$(var raw)$(var named))$"/>
</launch>
