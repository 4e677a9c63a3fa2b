-- The lab's own tables beside Procrastinate's. Every statement can be repeated.

-- What a job's last attempt came to.
CREATE TABLE IF NOT EXISTS outcome (
    job bigint PRIMARY KEY REFERENCES procrastinate_jobs ON DELETE CASCADE,
    runner text NOT NULL,
    result jsonb,
    reason text NOT NULL,
    setbacks integer NOT NULL  -- lab faults and lost runners; waiting for an offline board is none
);

CREATE TABLE IF NOT EXISTS night (
    id uuid PRIMARY KEY,
    due timestamptz UNIQUE,  -- NULL if it was queued by hand
    queued timestamptz NOT NULL DEFAULT now(),
    commit text NOT NULL,
    jobs bigint[] NOT NULL DEFAULT '{}',
    summary text,
    is_sent boolean NOT NULL DEFAULT false
);
