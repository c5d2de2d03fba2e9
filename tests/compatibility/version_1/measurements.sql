PRAGMA application_id = 1195724109;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE devices (
    id INTEGER PRIMARY KEY,
    architecture TEXT NOT NULL,
    card_and_driver TEXT NOT NULL,
    traits TEXT NOT NULL UNIQUE);
INSERT INTO "devices" VALUES(1,'polaris','Radeon RX 580
36
22.3
OpenCL 1.1','{"name":"Radeon RX 580","vendor":"AMD","version":"OpenCL 1.2","driver":"22.3","platform":"Clover","platform_version":"OpenCL 1.1","architecture":"polaris","compute_units":36,"clock_mhz":1340,"f32_vector_width":1,"max_group_size":256,"matrix_version":0,"local_bytes":32768,"global_bytes":8589934592,"max_allocation_bytes":2147483648,"is_cpu":false,"f64":true,"f32_denormals":false,"shares_host_memory":false,"features":[]}');
INSERT INTO "devices" VALUES(2,'polaris','Radeon RX 570
32
22.3
OpenCL 1.1','{"name":"Radeon RX 570","vendor":"AMD","version":"OpenCL 1.2","driver":"22.3","platform":"rusticl","platform_version":"OpenCL 1.1","architecture":"polaris","compute_units":32,"clock_mhz":1340,"f32_vector_width":1,"max_group_size":256,"matrix_version":0,"local_bytes":32768,"global_bytes":8589934592,"max_allocation_bytes":2147483648,"is_cpu":false,"f64":false,"f32_denormals":false,"shares_host_memory":false,"features":[]}');
CREATE TABLE measurements (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices,
    subject INTEGER NOT NULL REFERENCES subjects,
    plan TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    time INTEGER NOT NULL,
    is_imported INTEGER NOT NULL,
    seconds REAL NOT NULL,
    outcome TEXT NOT NULL);
INSERT INTO "measurements" VALUES(1,1,1,'{"version":1,"steps":[{"kernel":"tiled:tile_m=128,tile_n=128,tile_k=8,wave_m=64,wave_n=64,thread_m=8,thread_n=8,vector_width=4,load_width=4,unroll=8,stages=2,prefetch=1,overlap=0,read_ahead=0,padding=1,band=4,slices=1,round=0","start":[0,0,0],"size":[1000,1100,1200],"panel":[1000,1100,1200]}]}','4567abcd',1798000000,0,0.00125,'timed');
INSERT INTO "measurements" VALUES(2,1,1,'{"version":1,"steps":[{"kernel":"tiled:tile_m=128,tile_n=128,tile_k=8,wave_m=64,wave_n=64,thread_m=8,thread_n=8,vector_width=4,load_width=4,unroll=2,stages=2,prefetch=1,overlap=0,read_ahead=0,padding=1,band=2,slices=1,round=0","start":[0,0,0],"size":[1000,1100,1200],"panel":[1000,1100,1200]}]}','0123abcd',1798000001,0,0.0010005,'timed');
INSERT INTO "measurements" VALUES(3,1,1,'{"version":1,"steps":[{"kernel":"plain:group_size=64","start":[0,0,0],"size":[1000,1100,1200],"panel":[500,1100,600]}]}','89abcdef',1798000002,0,0.0,'hung');
INSERT INTO "measurements" VALUES(4,1,1,'{"version":1,"steps":[{"kernel":"plain:group_size=64","start":[0,0,0],"size":[500,1100,1200],"panel":[500,1100,1200]},{"kernel":"plain:group_size=64","start":[500,0,0],"size":[500,1100,1200],"panel":[500,1100,1200]}]}','89abcdef',1798000003,0,0.0,'wrong');
INSERT INTO "measurements" VALUES(5,2,2,'{"version":1,"steps":[{"kernel":"plain:group_size=64","start":[0,0,0],"size":[64,96,128],"panel":[64,96,128]}]}','00000001',1798000100,0,0.0,'refused');
INSERT INTO "measurements" VALUES(6,2,2,'{"version":1,"steps":[{"kernel":"plain:group_size=64","start":[0,0,0],"size":[64,96,128],"panel":[64,96,128]}]}','00000002',1798000105,0,0.0,'crashed');
INSERT INTO "measurements" VALUES(7,2,3,'{"version":1,"steps":[{"kernel":"plain:group_size=64","start":[0,0,0],"size":[1,4096,4096],"panel":[1,4096,4096]}]}','00000003',1798000200,0,7.725e-05,'timed');
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    line TEXT NOT NULL UNIQUE);
INSERT INTO "subjects" VALUES(1,'1000,1100,1200,1,0,0,f32,f32,full,none,none,none,none,0');
INSERT INTO "subjects" VALUES(2,'64,96,128,4,1,1,f16,f32,strict,none,f32_column,gelu,none,0');
INSERT INTO "subjects" VALUES(3,'1,4096,4096,1,0,0,f32,f32,full,none,none,none,int4,64');
CREATE TABLE winners (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices,
    subject INTEGER NOT NULL REFERENCES subjects,
    plan TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    time INTEGER NOT NULL,
    is_imported INTEGER NOT NULL,
    seconds REAL NOT NULL,
    untuned_plan TEXT NOT NULL,
    untuned_seconds REAL NOT NULL,
    search TEXT NOT NULL);
INSERT INTO "winners" VALUES(1,1,1,'{"version":1,"steps":[{"kernel":"tiled:tile_m=128,tile_n=128,tile_k=8,wave_m=64,wave_n=64,thread_m=8,thread_n=8,vector_width=4,load_width=4,unroll=2,stages=2,prefetch=1,overlap=0,read_ahead=0,padding=1,band=2,slices=1,round=0","start":[0,0,0],"size":[1000,1100,1200],"panel":[1000,1100,1200]}]}','0123abcd',1798000040,0,0.0010005,'{"version":1,"steps":[{"kernel":"tiled:tile_m=128,tile_n=128,tile_k=8,wave_m=64,wave_n=64,thread_m=8,thread_n=8,vector_width=4,load_width=4,unroll=8,stages=2,prefetch=1,overlap=0,read_ahead=0,padding=1,band=4,slices=1,round=0","start":[0,0,0],"size":[1000,1100,1200],"panel":[1000,1100,1200]}]}',0.00125,'auto, seed 1');
CREATE INDEX devices_by_architecture ON devices (architecture);
CREATE INDEX measurements_by_device ON measurements (device, subject, time, fingerprint);
CREATE INDEX winners_by_device ON winners (device, subject);
COMMIT;
