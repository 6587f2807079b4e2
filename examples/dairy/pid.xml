<?xml version="1.0" encoding="UTF-8"?>
<PlantModel>
  <PlantInformation Application="Dexpi" ApplicationVersion="1.3" Date="2026-12-31" Time="06:00:00" Discipline="PID" Is3D="no" OriginatingSystem="Sceneproof example" SchemaVersion="4.1" Units="mm">
    <UnitsOfMeasure />
  </PlantInformation>
  <Equipment ID="T-101" ComponentClass="Tank">
    <GenericAttributes Set="DexpiAttributes" Number="1">
      <GenericAttribute Name="TagNameAssignmentClass" Format="string" Value="T-101" />
    </GenericAttributes>
    <Nozzle ID="T-101-Outlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Outlet" />
      </GenericAttributes>
    </Nozzle>
  </Equipment>
  <Equipment ID="P-102" ComponentClass="CentrifugalPump">
    <GenericAttributes Set="DexpiAttributes" Number="1">
      <GenericAttribute Name="TagNameAssignmentClass" Format="string" Value="P-102" />
    </GenericAttributes>
    <Nozzle ID="P-102-Inlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Inlet" />
      </GenericAttributes>
    </Nozzle>
    <Nozzle ID="P-102-Outlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Outlet" />
      </GenericAttributes>
    </Nozzle>
  </Equipment>
  <Equipment ID="E-201" ComponentClass="PlateHeatExchanger">
    <GenericAttributes Set="DexpiAttributes" Number="1">
      <GenericAttribute Name="TagNameAssignmentClass" Format="string" Value="E-201" />
    </GenericAttributes>
    <Nozzle ID="E-201-Inlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Inlet" />
      </GenericAttributes>
    </Nozzle>
    <Nozzle ID="E-201-Outlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Outlet" />
      </GenericAttributes>
    </Nozzle>
  </Equipment>
  <Equipment ID="T-301" ComponentClass="Tank">
    <GenericAttributes Set="DexpiAttributes" Number="1">
      <GenericAttribute Name="TagNameAssignmentClass" Format="string" Value="T-301" />
    </GenericAttributes>
    <Nozzle ID="T-301-Inlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Inlet" />
      </GenericAttributes>
    </Nozzle>
    <Nozzle ID="T-301-Outlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Outlet" />
      </GenericAttributes>
    </Nozzle>
  </Equipment>
  <Equipment ID="F-401" ComponentClass="PackagingSystem">
    <GenericAttributes Set="DexpiAttributes" Number="1">
      <GenericAttribute Name="TagNameAssignmentClass" Format="string" Value="F-401" />
    </GenericAttributes>
    <Nozzle ID="F-401-Inlet" ComponentClass="Nozzle">
      <GenericAttributes Set="DexpiAttributes" Number="1">
        <GenericAttribute Name="SubTagNameAssignmentClass" Format="string" Value="Inlet" />
      </GenericAttributes>
    </Nozzle>
  </Equipment>
  <PipingNetworkSystem ID="Suction" ComponentClass="PipingNetworkSystem">
    <GenericAttributes Set="DexpiAttributes" Number="2">
      <GenericAttribute Name="LineNumberAssignmentClass" Format="string" Value="Suction" />
      <GenericAttribute Name="NominalDiameterRepresentationAssignmentClass" Format="string" Value="DN 100" />
    </GenericAttributes>
    <PipingNetworkSegment ID="Suction-1" ComponentClass="PipingNetworkSegment">
      <Connection FromID="T-101-Outlet" ToID="P-102-Inlet" />
    </PipingNetworkSegment>
  </PipingNetworkSystem>
  <PipingNetworkSystem ID="Feed" ComponentClass="PipingNetworkSystem">
    <GenericAttributes Set="DexpiAttributes" Number="2">
      <GenericAttribute Name="LineNumberAssignmentClass" Format="string" Value="Feed" />
      <GenericAttribute Name="NominalDiameterRepresentationAssignmentClass" Format="string" Value="DN 100" />
    </GenericAttributes>
    <PipingNetworkSegment ID="Feed-1" ComponentClass="PipingNetworkSegment">
      <Connection FromID="P-102-Outlet" ToID="E-201-Inlet" />
    </PipingNetworkSegment>
  </PipingNetworkSystem>
  <PipingNetworkSystem ID="Product" ComponentClass="PipingNetworkSystem">
    <GenericAttributes Set="DexpiAttributes" Number="2">
      <GenericAttribute Name="LineNumberAssignmentClass" Format="string" Value="Product" />
      <GenericAttribute Name="NominalDiameterRepresentationAssignmentClass" Format="string" Value="DN 100" />
    </GenericAttributes>
    <PipingNetworkSegment ID="Product-1" ComponentClass="PipingNetworkSegment">
      <Connection FromID="E-201-Outlet" ToID="T-301-Inlet" />
    </PipingNetworkSegment>
  </PipingNetworkSystem>
  <PipingNetworkSystem ID="Supply" ComponentClass="PipingNetworkSystem">
    <GenericAttributes Set="DexpiAttributes" Number="2">
      <GenericAttribute Name="LineNumberAssignmentClass" Format="string" Value="Supply" />
      <GenericAttribute Name="NominalDiameterRepresentationAssignmentClass" Format="string" Value="DN 100" />
    </GenericAttributes>
    <PipingNetworkSegment ID="Supply-1" ComponentClass="PipingNetworkSegment">
      <Connection FromID="T-301-Outlet" ToID="F-401-Inlet" />
    </PipingNetworkSegment>
  </PipingNetworkSystem>
</PlantModel>
