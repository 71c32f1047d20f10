-- Released in 0.2.0, and frozen: the tables of pgtopic/nats.

-- A group that sends its topic to a stream. Receivers know it by id.
CREATE TABLE pgtopic.stream_sender (
  group_id bigint PRIMARY KEY REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  last_batch bigint NOT NULL,
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  -- By epoch and number, the ids of each batch that may still have an unsettled message.
  batches jsonb NOT NULL
);

-- How far a topic has received one partition of a stream.
CREATE TABLE pgtopic.stream_position (
  topic_id bigint NOT NULL REFERENCES pgtopic.topic ON DELETE CASCADE,
  -- The topic has all the partition's messages up to this sequence number of the stream.
  sequence bigint NOT NULL,
  -- When the stream stored that message, in microseconds. It differs if the stream has lost data and reused the number.
  stamp bigint,
  -- How many messages the receiver had left to read at updated_at.
  pending bigint NOT NULL DEFAULT 0,
  updated_at timestamptz NOT NULL,
  -- While it is draining, the topic's last id that can have come from the partition.
  last_id bigint,
  -- Tells apart streams that have had the same name.
  stream_id uuid NOT NULL,
  partition integer NOT NULL,
  stream text COLLATE "C" NOT NULL,
  -- A move takes its source from receiving through draining and released to moved, and its target from awaiting to
  -- receiving.
  state text NOT NULL,
  -- For each sender, the stored messages that it may yet send again.
  senders json NOT NULL DEFAULT '[]',
  PRIMARY KEY (topic_id, stream, partition)
) WITH (fillfactor = 50);

-- A published table without a replica identity refuses UPDATE and DELETE. All others have a primary key.
ALTER TABLE pgtopic.migration_log REPLICA IDENTITY FULL;
