<?xml version="1.0"?>
<!-- One USB camera on camera_NAME/image_raw, and its place on the robot. -->
<launch>
  <arg name="name" description="Name of the camera. Its topics are under camera_NAME."/>
  <arg name="device" description="Video device of the camera, such as /dev/video0 or a udev link."/>
  <arg name="mount" description="Pose of the lens in base_frame, as options of static_transform_publisher."/>
  <arg name="base_frame" default="base_link" description="The frame that the mounts are measured in."/>
  <arg name="namespace" default="" description="The robot's namespace."/>
  <arg name="camera_params_file" default="$(find-pkg-share wivi_localization)/config/cameras.yaml"
       description="Parameter file of usb_cam."/>
  <arg name="drivers" default="true" description="Start usb_cam."/>
  <arg name="mounts" default="true" description="Publish the camera's pose on /tf_static. Set it to false if the URDF has the camera."/>

  <group>
    <push-ros-namespace namespace="$(var namespace)"/>
    <node if="$(var drivers)" pkg="usb_cam" exec="usb_cam_node_exe" name="usb_cam"
          namespace="camera_$(var name)" respawn="true" respawn_delay="2" output="screen">
      <env name="FASTRTPS_DEFAULT_PROFILES_FILE"
           value="$(env FASTRTPS_DEFAULT_PROFILES_FILE '$(find-pkg-share wivi_localization)/config/fastdds.xml')"/>
      <param name="video_device" value="$(var device)" type="str"/>
      <param name="camera_name" value="camera_$(var name)"/>
      <param name="frame_id" value="camera_$(var name)_optical_frame"/>
      <param from="$(var camera_params_file)"/>
    </node>
    <!-- usb_cam turns autofocus off by a name that current kernels do not know. A camera with a
         fixed focus has no such control, which is no error. -->
    <executable if="$(var drivers)" name="focus_$(var name)"
                cmd="sh -c 'v4l2-ctl --device $0 --set-ctrl focus_automatic_continuous=0 2> /dev/null || true' $(var device)"/>
    <node if="$(var mounts)" pkg="tf2_ros" exec="static_transform_publisher" name="camera_$(var name)_mount"
          args="$(var mount) --frame-id $(var base_frame) --child-frame-id camera_$(var name)_link"/>
    <node if="$(var mounts)" pkg="tf2_ros" exec="static_transform_publisher" name="camera_$(var name)_optical"
          args="--yaw -1.5707963 --roll -1.5707963 --frame-id camera_$(var name)_link --child-frame-id camera_$(var name)_optical_frame"/>
  </group>
</launch>
