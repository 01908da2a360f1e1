<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It is not among the parent's modules. `./millrace test-scale-out` builds it, so no other build fetches a broker. -->
  <parent>
    <groupId>millrace</groupId>
    <artifactId>millrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>millrace-scale-out-test</artifactId>

  <properties>
    <server.dir>${maven.multiModuleProjectDirectory}/server</server.dir>
  </properties>

  <dependencies>
    <!-- The broker logs through the server's Logback. -->
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.logging.log4j</groupId>
          <artifactId>log4j-slf4j-impl</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.20</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>2.23.0</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
    </dependency>
    <!-- The launcher's jar. It comes last, so that the broker gets its own libraries. -->
    <dependency>
      <groupId>millrace</groupId>
      <artifactId>millrace-server</artifactId>
      <version>${project.version}</version>
      <scope>system</scope>
      <systemPath>${server.dir}/target/millrace.jar</systemPath>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- The server's test helpers are compiled from their sources, which spares building all its tests. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.basedir}/src/test/java</root>
                <root>${server.dir}/src/test/java</root>
              </compileSourceRoots>
              <testIncludes>
                <include>millrace/scaleout/*</include>
                <include>millrace/kafka/FalseCommit.java</include>
                <include>millrace/kafka/TopicAudit.java</include>
                <include>millrace/testing/*</include>
              </testIncludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
