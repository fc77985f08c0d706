<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- SimGrid needs a platform to run on. A time-independent trace does not depend on which. -->
<platform version="4.1">
  <cluster id="tracing" prefix="node" suffix="" radical="1-256" speed="1Gf" bw="1GBps" lat="5us"/>
</platform>
