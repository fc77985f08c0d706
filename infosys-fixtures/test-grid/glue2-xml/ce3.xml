<InfoRoot>
  <Domains xmlns="http://schemas.ogf.org/glue/2009/03/spec_2.0_r1" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="https://raw.github.com/OGF-GLUE/XSD/master/schema/GLUE2.xsd">
    <AdminDomain BaseType="Domain" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
      <ID>urn:ad:ce3</ID>
      <Name>ce3</Name>
      <Distributed>false</Distributed>
      <Services>
        <ComputingService BaseType="Service" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
          <ID>urn:ogf:ComputingService:ce3.grid.test:arex</ID>
          <Name>ce3</Name>
          <Capability>data.transfer.cepull.https</Capability>
          <Capability>data.transfer.cepush.srm</Capability>
          <Capability>data.access.sessiondir.file</Capability>
          <Capability>information.discovery.job</Capability>
          <Capability>executionmanagement.jobexecution</Capability>
          <Capability>data.transfer.cepull.http</Capability>
          <Capability>data.transfer.cepush.http</Capability>
          <Capability>data.transfer.cepush.gridftp</Capability>
          <Capability>data.transfer.cepull.httpg</Capability>
          <Capability>data.transfer.cepull.ftp</Capability>
          <Capability>data.transfer.cepush.httpg</Capability>
          <Capability>data.transfer.cepull.gridftp</Capability>
          <Capability>data.transfer.cepull.srm</Capability>
          <Capability>executionmanagement.jobcreation</Capability>
          <Capability>data.access.stageoutdir.file</Capability>
          <Capability>security.delegation</Capability>
          <Capability>information.lookup.job</Capability>
          <Capability>information.query.xpath1</Capability>
          <Capability>data.transfer.cepush.https</Capability>
          <Capability>data.access.stageindir.file</Capability>
          <Capability>information.discovery.resource</Capability>
          <Capability>executionmanagement.jobmanagement</Capability>
          <Capability>data.transfer.cepush.ftp</Capability>
          <Capability>executionmanagement.jobdescription</Capability>
          <Type>org.nordugrid.arex</Type>
          <QualityLevel>production</QualityLevel>
          <Complexity>endpoint=8,share=1,resource=1</Complexity>
          <TotalJobs>0</TotalJobs>
          <RunningJobs>0</RunningJobs>
          <WaitingJobs>0</WaitingJobs>
          <StagingJobs>0</StagingJobs>
          <SuspendedJobs>0</SuspendedJobs>
          <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex:d</ID>
            <Name>ARC CE EMI-ES Delegation Port Type</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>security.delegation</Capability>
            <Technology>webservice</Technology>
            <InterfaceName>org.ogf.glue.emies.delegation</InterfaceName>
            <InterfaceVersion>1.16</InterfaceVersion>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:Endpoint:ce3.grid.test:ldapng:2135</ID>
            <Name>ARC CE ARIS LDAP NorduGrid Schema Local Information System</Name>
            <URL>ldap://ce3.grid.test:2135/Mds-Vo-Name=local,o=grid</URL>
            <Capability>information.discovery.resource</Capability>
            <Technology>ldap</Technology>
            <InterfaceName>org.nordugrid.ldapng</InterfaceName>
            <InterfaceVersion>1.0</InterfaceVersion>
            <Semantics>http://www.nordugrid.org/documents/arc_infosys.pdf</Semantics>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:rest:https://ce3.grid.test:443/arex</ID>
            <Name>ARC REST</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>executionmanagement.jobcreation</Capability>
            <Capability>executionmanagement.jobdescription</Capability>
            <Capability>executionmanagement.jobmanagement</Capability>
            <Capability>information.discovery.resource</Capability>
            <Capability>information.discovery.job</Capability>
            <Capability>information.lookup.job</Capability>
            <Capability>security.delegation</Capability>
            <Technology>rest</Technology>
            <InterfaceName>org.nordugrid.arcrest</InterfaceName>
            <InterfaceVersion>0.1</InterfaceVersion>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>testing</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
            <Staging>staginginout</Staging>
            <JobDescription>nordugrid:xrsl</JobDescription>
            <JobDescription>emies:adl</JobDescription>
            <TotalJobs>0</TotalJobs>
            <RunningJobs>0</RunningJobs>
            <WaitingJobs>0</WaitingJobs>
            <StagingJobs>0</StagingJobs>
            <SuspendedJobs>0</SuspendedJobs>
            <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
            <Associations>
              <ComputingShareID>urn:ogf:ComputingShare:ce3.grid.test:main</ComputingShareID>
            </Associations>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex:ai</ID>
            <Name>ARC CE EMI-ES ActivtyInfo Port Type</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>information.discovery.job</Capability>
            <Capability>information.lookup.job</Capability>
            <Technology>webservice</Technology>
            <InterfaceName>org.ogf.glue.emies.activityinfo</InterfaceName>
            <InterfaceVersion>1.16</InterfaceVersion>
            <WSDL>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</WSDL>
            <Semantics>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</Semantics>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
            <Staging>staginginout</Staging>
            <JobDescription>nordugrid:xrsl</JobDescription>
            <JobDescription>emies:adl</JobDescription>
            <TotalJobs>0</TotalJobs>
            <RunningJobs>0</RunningJobs>
            <WaitingJobs>0</WaitingJobs>
            <StagingJobs>0</StagingJobs>
            <SuspendedJobs>0</SuspendedJobs>
            <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
            <Associations>
              <ComputingShareID>urn:ogf:ComputingShare:ce3.grid.test:main</ComputingShareID>
            </Associations>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex:am</ID>
            <Name>ARC CE EMI-ES ActivityManagement Port Type</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>executionmanagement.jobmanagement</Capability>
            <Capability>information.lookup.job</Capability>
            <Capability>data.transfer.cepull.ftp</Capability>
            <Capability>data.transfer.cepull.http</Capability>
            <Capability>data.transfer.cepull.https</Capability>
            <Capability>data.transfer.cepull.httpg</Capability>
            <Capability>data.transfer.cepull.gridftp</Capability>
            <Capability>data.transfer.cepull.srm</Capability>
            <Capability>data.transfer.cepush.ftp</Capability>
            <Capability>data.transfer.cepush.http</Capability>
            <Capability>data.transfer.cepush.https</Capability>
            <Capability>data.transfer.cepush.httpg</Capability>
            <Capability>data.transfer.cepush.gridftp</Capability>
            <Capability>data.transfer.cepush.srm</Capability>
            <Capability>data.access.sessiondir.file</Capability>
            <Capability>data.access.stageindir.file</Capability>
            <Capability>data.access.stageoutdir.file</Capability>
            <Technology>webservice</Technology>
            <InterfaceName>org.ogf.glue.emies.activitymanagement</InterfaceName>
            <InterfaceVersion>1.16</InterfaceVersion>
            <WSDL>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</WSDL>
            <Semantics>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</Semantics>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
            <Staging>staginginout</Staging>
            <JobDescription>nordugrid:xrsl</JobDescription>
            <JobDescription>emies:adl</JobDescription>
            <TotalJobs>0</TotalJobs>
            <RunningJobs>0</RunningJobs>
            <WaitingJobs>0</WaitingJobs>
            <StagingJobs>0</StagingJobs>
            <SuspendedJobs>0</SuspendedJobs>
            <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
            <Associations>
              <ComputingShareID>urn:ogf:ComputingShare:ce3.grid.test:main</ComputingShareID>
            </Associations>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex:ac</ID>
            <Name>ARC CE EMI-ES ActivityCreation Port Type</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>executionmanagement.jobcreation</Capability>
            <Capability>executionmanagement.jobdescription</Capability>
            <Technology>webservice</Technology>
            <InterfaceName>org.ogf.glue.emies.activitycreation</InterfaceName>
            <InterfaceVersion>1.16</InterfaceVersion>
            <WSDL>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</WSDL>
            <Semantics>https://twiki.cern.ch/twiki/pub/EMI/EmiExecutionService/</Semantics>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
            <Staging>staginginout</Staging>
            <JobDescription>nordugrid:xrsl</JobDescription>
            <JobDescription>emies:adl</JobDescription>
            <TotalJobs>0</TotalJobs>
            <RunningJobs>0</RunningJobs>
            <WaitingJobs>0</WaitingJobs>
            <StagingJobs>0</StagingJobs>
            <SuspendedJobs>0</SuspendedJobs>
            <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
            <Associations>
              <ComputingShareID>urn:ogf:ComputingShare:ce3.grid.test:main</ComputingShareID>
            </Associations>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex:ri</ID>
            <Name>ARC CE EMI-ES ResourceInfo Port Type</Name>
            <URL>https://ce3.grid.test:443/arex</URL>
            <Capability>information.discovery.resource</Capability>
            <Capability>information.query.xpath1</Capability>
            <Technology>webservice</Technology>
            <InterfaceName>org.ogf.glue.emies.resourceinfo</InterfaceName>
            <InterfaceVersion>1.16</InterfaceVersion>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
            <IssuerCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</IssuerCA>
            <TrustedCA>/DC=org/DC=nordugrid/DC=ARC/O=TestCA/CN=ARC TestCA bbfd16a</TrustedCA>
          </ComputingEndpoint>
          <ComputingEndpoint BaseType="Endpoint" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:Endpoint:ce3.grid.test:ldapglue2:2135</ID>
            <Name>ARC CE ARIS LDAP GLUE2 Schema Local Information System</Name>
            <URL>ldap://ce3.grid.test:2135/o=glue</URL>
            <Capability>information.discovery.resource</Capability>
            <Technology>ldap</Technology>
            <InterfaceName>org.nordugrid.ldapglue2</InterfaceName>
            <InterfaceVersion>1.0</InterfaceVersion>
            <Semantics>http://www.nordugrid.org/documents/arc_infosys.pdf</Semantics>
            <Implementor>NorduGrid</Implementor>
            <ImplementationName>nordugrid-arc</ImplementationName>
            <ImplementationVersion>6.17.0</ImplementationVersion>
            <QualityLevel>production</QualityLevel>
            <HealthState>ok</HealthState>
            <ServingState>production</ServingState>
          </ComputingEndpoint>
          <ComputingShare BaseType="Share" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingShare:ce3.grid.test:main</ID>
            <Name>main</Name>
            <MappingQueue>main</MappingQueue>
            <MaxWallTime>172800</MaxWallTime>
            <MinWallTime>0</MinWallTime>
            <DefaultWallTime>0</DefaultWallTime>
            <MaxCPUTime>172800</MaxCPUTime>
            <MinCPUTime>0</MinCPUTime>
            <DefaultCPUTime>0</DefaultCPUTime>
            <MaxRunningJobs>10000</MaxRunningJobs>
            <MaxWaitingJobs>10000</MaxWaitingJobs>
            <MaxUserRunningJobs>10000</MaxUserRunningJobs>
            <MaxVirtualMemory>16384</MaxVirtualMemory>
            <ServingState>production</ServingState>
            <TotalJobs>0</TotalJobs>
            <RunningJobs>0</RunningJobs>
            <LocalRunningJobs>0</LocalRunningJobs>
            <WaitingJobs>0</WaitingJobs>
            <LocalWaitingJobs>0</LocalWaitingJobs>
            <SuspendedJobs>0</SuspendedJobs>
            <LocalSuspendedJobs>0</LocalSuspendedJobs>
            <StagingJobs>0</StagingJobs>
            <PreLRMSWaitingJobs>0</PreLRMSWaitingJobs>
            <FreeSlots>8</FreeSlots>
            <FreeSlotsWithDuration>8</FreeSlotsWithDuration>
            <RequestedSlots>0</RequestedSlots>
            <Associations>
              <ComputingEndpointID>urn:ogf:ComputingEndpoint:ce3.grid.test:emies:https://ce3.grid.test:443/arex</ComputingEndpointID>
              <ExecutionEnvironmentID>urn:ogf:ExecutionEnvironment:ce3.grid.test:execenv0</ExecutionEnvironmentID>
            </Associations>
          </ComputingShare>
          <ComputingManager BaseType="Manager" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
            <ID>urn:ogf:ComputingManager:ce3.grid.test:slurm</ID>
            <ProductName>slurm</ProductName>
            <ProductVersion>22.05.8</ProductVersion>
            <BulkSubmission>false</BulkSubmission>
            <TotalLogicalCPUs>8</TotalLogicalCPUs>
            <TotalSlots>8</TotalSlots>
            <SlotsUsedByLocalJobs>0</SlotsUsedByLocalJobs>
            <SlotsUsedByGridJobs>0</SlotsUsedByGridJobs>
            <Homogeneous>true</Homogeneous>
            <LogicalCPUDistribution>8:1</LogicalCPUDistribution>
            <WorkingAreaLifeTime>604800</WorkingAreaLifeTime>
            <ExecutionEnvironments>
              <ExecutionEnvironment BaseType="Resource" CreationTime="2026-12-25T09:27:28Z" Validity="10800">
                <ID>urn:ogf:ExecutionEnvironment:ce3.grid.test:execenv0</ID>
                <Name>execenv0</Name>
                <Platform>amd64</Platform>
                <TotalInstances>1</TotalInstances>
                <UsedInstances>0</UsedInstances>
                <UnavailableInstances>0</UnavailableInstances>
                <PhysicalCPUs>8</PhysicalCPUs>
                <LogicalCPUs>8</LogicalCPUs>
                <CPUMultiplicity>multicpu-singlecore</CPUMultiplicity>
                <CPUVendor>AuthenticAMD</CPUVendor>
                <CPUModel>AMD EPYC</CPUModel>
                <CPUClockSpeed>2445</CPUClockSpeed>
                <MainMemorySize>16384</MainMemorySize>
                <OSFamily>linux</OSFamily>
                <OSName>debian</OSName>
                <OSVersion>12</OSVersion>
                <ConnectivityIn>undefined</ConnectivityIn>
                <ConnectivityOut>undefined</ConnectivityOut>
                <Benchmark>
                  <ID>urn:ogf:Benchmark:ce3.grid.test:execenv0:specint2000</ID>
                  <Type>specint2000</Type>
                  <Value>4000</Value>
                </Benchmark>
                <Associations>
                  <ComputingShareID>urn:ogf:ComputingShare:ce3.grid.test:main</ComputingShareID>
                </Associations>
              </ExecutionEnvironment>
            </ExecutionEnvironments>
            <ApplicationEnvironments>
              <ApplicationEnvironment>
                <ID>urn:ogf:ApplicationEnvironment:ce3.grid.test:rte:0</ID>
                <AppName>APPS/BIO/BLAST</AppName>
                <AppVersion>2.13</AppVersion>
                <State>installednotverified</State>
              </ApplicationEnvironment>
              <ApplicationEnvironment>
                <ID>urn:ogf:ApplicationEnvironment:ce3.grid.test:rte:1</ID>
                <AppName>ENV/SPEED</AppName>
                <State>installednotverified</State>
              </ApplicationEnvironment>
            </ApplicationEnvironments>
          </ComputingManager>
          <Associations>
            <ServiceID>urn:ogf:ComputingService:ce3.grid.test:arex</ServiceID>
          </Associations>
        </ComputingService>
      </Services>
    </AdminDomain>
  </Domains>
</InfoRoot>