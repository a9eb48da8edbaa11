"""The store's constraints, indexes and format version."""

VERSION = 3
LABELS = {"instrument": "Instrument", "anatomy": "Anatomy", "thing": "Thing"}
METADATA_PREFIX = "meta_"
DEFINITIONS = (
    "CONSTRAINT graphkb_name IF NOT EXISTS FOR (s:GraphKB) REQUIRE s.name IS UNIQUE",
    "CONSTRAINT video_id IF NOT EXISTS FOR (v:Video) REQUIRE v.id IS UNIQUE",
    "CONSTRAINT video_key IF NOT EXISTS FOR (v:Video) REQUIRE v.key IS UNIQUE",
    "CONSTRAINT run_id IF NOT EXISTS FOR (r:Run) REQUIRE r.id IS UNIQUE",
    "CONSTRAINT frame_time IF NOT EXISTS FOR (f:Frame) REQUIRE (f.run, f.time) IS UNIQUE",
    "INDEX event_key IF NOT EXISTS FOR (e:Event) ON (e.run, e.key, e.start, e.end, e.score)",
    "CONSTRAINT media_hash IF NOT EXISTS FOR (m:Media) REQUIRE m.hash IS UNIQUE",
    "CONSTRAINT procedure_name IF NOT EXISTS FOR (p:Procedure) REQUIRE p.name IS UNIQUE",
    "CONSTRAINT job_id IF NOT EXISTS FOR (j:Job) REQUIRE j.id IS UNIQUE",
    "INDEX job_video IF NOT EXISTS FOR (j:Job) ON (j.video_key)",
    "INDEX job_status IF NOT EXISTS FOR (j:Job) ON (j.status)",
)
# Every change to what readers see runs this first. It locks one node, so changes take turns, and the new
# revision tells other processes that their catalogue is stale.
NEW_REVISION = f"""
MERGE (s:GraphKB {{name: 'graphkb'}}) ON CREATE SET s.version = {VERSION}
SET s.revision = randomUUID()
"""
TAKE_TURNS = "MATCH (s:GraphKB) SET s.revision = s.revision WITH s"  # the same lock, with no new revision
