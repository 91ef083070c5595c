//! What is known of widely used libraries by their names alone.

/// In order, and none begins with another. A prefix is here only if no program's own code is likely to have it.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "akka.", "androidx.", "brave.", "cats.", "ch.qos.", "clojure.", "co.elastic.", "com.alibaba.druid.",
    "com.alibaba.fastjson", "com.amazonaws.", "com.azure.", "com.carrotsearch.", "com.codahale.", "com.couchbase.",
    "com.ctc.wstx.", "com.datastax.", "com.esotericsoftware.", "com.fasterxml.", "com.github.benmanes.",
    "com.github.luben.", "com.google.api.", "com.google.cloud.", "com.google.common.", "com.google.gson.",
    "com.google.inject.", "com.google.protobuf.", "com.hazelcast.", "com.ibm.icu.", "com.intellij.rt.",
    "com.linecorp.armeria.", "com.lmax.", "com.mchange.", "com.microsoft.sqlserver.", "com.mongodb.", "com.mysql.",
    "com.newrelic.", "com.nimbusds.", "com.opencsv.", "com.oracle.truffle.", "com.rabbitmq.", "com.squareup.moshi.",
    "com.thoughtworks.xstream.", "com.twitter.finagle.", "com.typesafe.", "com.zaxxer.", "dagger.", "datadog.",
    "dev.heapmon.", "feign.", "freemarker.", "fs2.", "gnu.trove.", "graphql.", "groovy.", "io.aeron.", "io.circe.",
    "io.confluent.", "io.dropwizard.", "io.github.resilience4j.", "io.grpc.", "io.helidon.", "io.javalin.",
    "io.jsonwebtoken.", "io.kotest.", "io.ktor.", "io.lettuce.", "io.micrometer.", "io.micronaut.", "io.netty.",
    "io.opentelemetry.", "io.prometheus.", "io.quarkus.", "io.r2dbc.", "io.reactivex.", "io.smallrye.", "io.undertow.",
    "io.vavr.", "io.vertx.", "it.unimi.dsi.", "jakarta.", "javassist.", "junit.", "kotlin.", "kotlinx.", "liquibase.",
    "net.bytebuddy.", "net.jpountz.", "net.openhft.", "net.sf.", "okhttp3.", "okio.", "oracle.jdbc.", "org.agrona.",
    "org.antlr.", "org.apache.", "org.aspectj.", "org.assertj.", "org.bouncycastle.", "org.bson.", "org.codehaus.",
    "org.dom4j.", "org.eclipse.", "org.ehcache.", "org.elasticsearch.", "org.flywaydb.", "org.glassfish.",
    "org.graalvm.", "org.gradle.", "org.h2.", "org.hibernate.", "org.hsqldb.", "org.infinispan.", "org.jboss.",
    "org.jctools.", "org.jdbi.", "org.jetbrains.exposed.", "org.joda.", "org.jooq.", "org.jruby.", "org.json.",
    "org.jsoup.", "org.junit.", "org.mariadb.", "org.mockito.", "org.mybatis.", "org.objectweb.", "org.openjdk.jmh.",
    "org.opensearch.", "org.postgresql.", "org.quartz.", "org.redisson.", "org.roaringbitmap.", "org.rocksdb.",
    "org.scalatest.", "org.slf4j.", "org.spockframework.", "org.springframework.", "org.sqlite.", "org.testng.",
    "org.thymeleaf.", "org.w3c.", "org.wildfly.", "org.xerial.", "org.xml.", "org.xnio.", "org.yaml.", "picocli.",
    "play.api.", "play.core.", "reactor.", "redis.clients.", "retrofit2.", "scala.", "software.amazon.",
    "tools.jackson.", "worker.org.gradle.", "zio.",
];

pub fn is_known_library(name: &str) -> bool {
    let before = &PREFIXES[..PREFIXES.partition_point(|&prefix| prefix <= name)];
    // Libraries are often copied into another's jar under a longer name.
    before.last().is_some_and(|prefix| name.starts_with(prefix))
        || [".shaded.", ".repackaged."].iter().any(|part| name.contains(part))
}

#[test]
fn the_prefixes_can_be_searched() {
    assert!(PREFIXES.windows(2).all(|pair| pair[0] < pair[1] && !pair[1].starts_with(pair[0])));
    assert!(PREFIXES.iter().all(|prefix| is_known_library(&format!("{prefix}A.b"))));
    assert!(!is_known_library("com.acme.A.b") && !is_known_library("A.b") && !is_known_library("scalar.A.b"));
}
