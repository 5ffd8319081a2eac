-- A recurring timer: each time that it fires, the handler does a job and sets it again.
-- The job and the next timer commit together, so a crash neither loses nor repeats a run.
--
--   psql -f examples/recurring_timer.sql    (in a database that has the extension)
--   psql -c 'TABLE recurring_timer.runs'
--
-- To stop it:
--
--   SELECT broker.end_conversation(dialog) FROM recurring_timer.schedules;

CREATE SCHEMA recurring_timer;
SET search_path = recurring_timer;

CREATE TABLE schedules (dialog uuid PRIMARY KEY, job text NOT NULL, period interval NOT NULL);
CREATE TABLE runs (job text NOT NULL, at timestamptz NOT NULL DEFAULT clock_timestamp());

CREATE FUNCTION run_job(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    schedule schedules;
BEGIN
    SELECT * INTO STRICT schedule FROM schedules WHERE dialog = m.conversation_handle;
    INSERT INTO runs (job) VALUES (schedule.job);
    PERFORM broker.begin_conversation_timer(schedule.dialog, schedule.period);
END $$;

-- The dialog is there only to carry the timer. Nothing is sent on it.
DO $$
DECLARE
    dialog uuid;
BEGIN
    PERFORM broker.create_queue('clock_queue', activation => 'run_job');
    PERFORM broker.create_service('clock', 'clock_queue');

    dialog := broker.begin_dialog('clock', 'clock');
    INSERT INTO schedules VALUES (dialog, 'heartbeat', '500 ms');
    PERFORM broker.begin_conversation_timer(dialog, '0');
END $$;
