<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Sceneproof" tests="2" failures="1" errors="0">
  <testsuite name="batch" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="batch" name="narrow.usda" time="0.164">
      <failure message="REJECT: FAIL wide: /World/Crate is 1 m too narrow along x: it measures 1 × 1 × 1 m" type="REJECT">FAIL wide: /World/Crate is 1 m too narrow along x: it measures 1 × 1 × 1 m</failure>
    </testcase>
    <testcase classname="batch" name="wide.usda" time="0.080">
      <system-out />
    </testcase>
  </testsuite>
</testsuites>
