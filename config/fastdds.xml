<?xml version="1.0" encoding="UTF-8"?>
<!-- For processes that publish raw images. Fast DDS's shared-memory segment of 0.5 MB is smaller
     than one VGA frame, so with the default profile many best-effort frames are lost.
     This profile adds no network transport, so ROS_LOCALHOST_ONLY keeps working with it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <maxMessageSize>4194304</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- Humble prefers the built-in shared memory, whose segment is twice this size. -->
      <sendSocketBufferSize>4194304</sendSocketBufferSize>
      <!-- A node that misses the first announcements would otherwise wait 3 s for the next. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- On a busy computer, a service may need more than the usual 100 ms to find a new client. -->
  <publisher profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>10</sec></max_blocking_time>
      </reliability>
    </qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </publisher>
</profiles>
