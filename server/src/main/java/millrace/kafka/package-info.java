/**
 * Shares one replication slot among many engines, through a Kafka topic of one partition.
 *
 * <p>The topic is a chain of batches, each of which starts where the last whole one ended. A node takes a batch only
 * whole and only if it continues the chain, so whatever happens to the topic costs at worst a refetch, and never wrong
 * rows. Read {@link millrace.kafka.Chunk} first, then {@link millrace.kafka.Feed}, which writes, and {@link
 * millrace.kafka.TopicUpstream}, which reads.
 */
@NullMarked
package millrace.kafka;

import org.jspecify.annotations.NullMarked;
