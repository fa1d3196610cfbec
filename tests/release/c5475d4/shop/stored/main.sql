CREATE SCHEMA analytics;
CREATE SCHEMA raw;
CREATE TABLE analytics.Rebuilt_Events(id BIGINT, ts TIMESTAMP WITH TIME ZONE, "version" INTEGER, batch VARCHAR);
INSERT INTO analytics."Rebuilt_Events" VALUES
(0,'2024-03-28 23:30:00+00',1,'20240329'),
(1,'2024-03-29 07:30:00+00',1,'20240329'),
(2,'2024-03-29 15:30:00+00',1,'20240329'),
(3,'2024-03-29 23:30:00+00',1,'20240330'),
(4,'2024-03-30 07:30:00+00',1,'20240330'),
(5,'2024-03-30 15:30:00+00',1,'20240330'),
(6,'2024-03-30 23:30:00+00',1,'20240331'),
(7,'2024-03-31 07:30:00+00',1,'20240331'),
(8,'2024-03-31 15:30:00+00',1,'20240331'),
(9,'2024-03-31 23:30:00+00',1,'20240401'),
(10,'2024-04-01 07:30:00+00',1,'20240401'),
(11,'2024-04-01 15:30:00+00',1,'20240401');
CREATE TABLE analytics.by_kind(id BIGINT, ts TIMESTAMP WITH TIME ZONE, kind VARCHAR, "version" INTEGER);
INSERT INTO analytics."by_kind" VALUES
(2,'2024-03-29 15:30:00+00',NULL,1),
(5,'2024-03-30 15:30:00+00',NULL,1),
(8,'2024-03-31 15:30:00+00',NULL,1),
(11,'2024-04-01 15:30:00+00',NULL,1),
(0,'2024-03-28 23:30:00+00','a',1),
(3,'2024-03-29 23:30:00+00','a',1),
(6,'2024-03-30 23:30:00+00','a',1),
(9,'2024-03-31 23:30:00+00','a',1),
(1,'2024-03-29 07:30:00+00','b',1),
(4,'2024-03-30 07:30:00+00','b',1),
(7,'2024-03-31 07:30:00+00','b',1),
(10,'2024-04-01 07:30:00+00','b',1);
CREATE TABLE analytics.daily(id BIGINT, ts TIMESTAMP WITH TIME ZONE, "version" INTEGER, "label" VARCHAR, batch VARCHAR);
INSERT INTO analytics."daily" VALUES
(1,'2024-03-29 07:30:00+00',1,'it''s','20240329'),
(2,'2024-03-29 15:30:00+00',1,'it''s','20240329'),
(6,'2024-03-30 23:30:00+00',1,'it''s','20240331'),
(7,'2024-03-31 07:30:00+00',1,'it''s','20240331'),
(8,'2024-03-31 15:30:00+00',1,'it''s','20240331'),
(9,'2024-03-31 23:30:00+00',1,'it''s','20240401'),
(10,'2024-04-01 07:30:00+00',1,'it''s','20240401'),
(11,'2024-04-01 15:30:00+00',1,'it''s','20240401'),
(3,'2024-03-29 23:30:00+00',2,'it''s','20240330'),
(4,'2024-03-30 07:30:00+00',2,'it''s','20240330'),
(5,'2024-03-30 15:30:00+00',2,'it''s','20240330');
CREATE TABLE analytics.merged(id BIGINT, "version" INTEGER);
INSERT INTO analytics."merged" VALUES
(0,2),
(1,2),
(2,2),
(3,2),
(4,2),
(5,2),
(6,2),
(7,2),
(8,2),
(9,2),
(10,2),
(11,2);
CREATE TABLE analytics.parts(id BIGINT, kind VARCHAR, "name" VARCHAR, "version" INTEGER, twice BIGINT);
INSERT INTO analytics."parts" VALUES
(16,'b','part 16',1,32),
(17,'b','part 17',1,34),
(18,'b','part 18',1,36),
(19,'b','part 19',1,38),
(0,'a','part 0',2,0),
(1,'a','part 1',2,2),
(2,'a','part 2',2,4),
(3,'a','part 3',2,6),
(4,'a','part 4',2,8),
(5,'a','part 5',2,10),
(7,'a','part 7',2,14),
(10,'a','part 10',2,20),
(14,'a','part 14',2,28),
(6,'a','part 6',2,12),
(8,'a','part 8',2,16),
(9,'a','part 9',2,18),
(11,'a','part 11',2,22),
(12,'a','part 12',2,24),
(13,'a','part 13',2,26),
(15,'a','part 15',2,30);
CREATE TABLE analytics.regions(kind VARCHAR, region VARCHAR, rate DECIMAL(4,2));
INSERT INTO analytics."regions" VALUES
('a','north','1.50'),
('b','south','2.25');
CREATE TABLE analytics.rolling("day" VARCHAR, events BIGINT, "version" INTEGER);
INSERT INTO analytics."rolling" VALUES
('20240329',2,1),
('20240331',6,1),
('20240330',5,1),
('20240401',6,1);
CREATE TABLE analytics.sluice_build_b68886dabf9f0efc_1a2cadfa379_0(id BIGINT, ts TIMESTAMP WITH TIME ZONE, "version" INTEGER, batch VARCHAR);
INSERT INTO analytics."sluice_build_b68886dabf9f0efc_1a2cadfa379_0" VALUES
(0,'2024-03-28 23:30:00+00',2,'20240329'),
(1,'2024-03-29 07:30:00+00',2,'20240329'),
(2,'2024-03-29 15:30:00+00',2,'20240329'),
(3,'2024-03-29 23:30:00+00',2,'20240330'),
(4,'2024-03-30 07:30:00+00',2,'20240330'),
(5,'2024-03-30 15:30:00+00',2,'20240330'),
(9,'2024-03-31 23:30:00+00',2,'20240401'),
(10,'2024-04-01 07:30:00+00',2,'20240401'),
(11,'2024-04-01 15:30:00+00',2,'20240401');
CREATE TABLE analytics.sluice_gate(slot_id BIGINT, lease_owner VARCHAR, lease_epoch BIGINT, renewed_ms BIGINT, commit_sequence BIGINT);
INSERT INTO analytics."sluice_gate" SELECT *, '-', 1798699986896, 1798699986936, -1798699986896 FROM range(0, 1);
INSERT INTO analytics."sluice_gate" SELECT *, '-', 1798699986896, 1798699986936, 1 FROM range(1, 2);
INSERT INTO analytics."sluice_gate" SELECT *, '-', 1798699986896, 1798699986936, -1798699986896 FROM range(2, 256);
CREATE TABLE analytics.sluice_lease_1(slot_id BIGINT, lease_owner VARCHAR, lease_epoch BIGINT, renewed_ms BIGINT, commit_sequence BIGINT);
INSERT INTO analytics."sluice_lease_1" SELECT *, '05a9ef69-64f1-435a-9373-0d443d771114 elsewhere 29856 0123456789abcdef 300787', 1798699986841, 1798699986873, -1798699986841 FROM range(0, 1);
INSERT INTO analytics."sluice_lease_1" SELECT *, '05a9ef69-64f1-435a-9373-0d443d771114 elsewhere 29856 0123456789abcdef 300787', 1798699986841, 1798699986873, 1099511627776 FROM range(1, 2);
INSERT INTO analytics."sluice_lease_1" SELECT *, '05a9ef69-64f1-435a-9373-0d443d771114 elsewhere 29856 0123456789abcdef 300787', 1798699986841, 1798699986873, -1798699986841 FROM range(2, 256);
CREATE TABLE analytics.sluice_ledger(format_version BIGINT, model_name VARCHAR, build_name VARCHAR, entry_kind VARCHAR, window_start BIGINT, window_end BIGINT, partition_value VARCHAR, row_total BIGINT, definition_digest VARCHAR, input_epochs VARCHAR, request_id VARCHAR, lease_epoch BIGINT, commit_sequence BIGINT);
INSERT INTO analytics."sluice_ledger" VALUES
(2,'parts','','claimed',-62135596800,253402300800,'',0,'','grant=1798699979193 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'regions','','claimed',-62135596800,253402300800,'',0,'','grant=1798699979193 rebuild=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'totals','','claimed',-62135596800,253402300800,'',0,'','grant=1798699979193 rebuild=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'by_kind','','claimed',1711666800,1712008800,'',0,'','grant=1798699979193 owes=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'daily','','claimed',1711666800,1712008800,'',0,'','grant=1798699979193 owes=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'merged','','claimed',-62135596800,253402300800,'',0,'','grant=1798699979193 rebuild=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'rebuilt_events','','claimed',1711666800,1712008800,'',0,'','grant=1798699979193 owes=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'rolling','','claimed',1711666800,1712008800,'',0,'','grant=1798699979193 owes=1 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'sluice_requests','','requested',1,253402300800,'',0,'3b4b22ee74c33492','grant=1798699979193 project=46dc5e18e28e2409 run=31909861-a7a4-4e1f-b341-a014dba1a2d0 lease=1 ;{"now":["2024-04-02"],"vars":["least=1"]}|','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979193,1),
(2,'daily','','done',1711666800,1711753200,'',2,'ef3e608d8740673a:7bccb5e6b05db198','grant=1798699979193 hooks=1 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627776),
(2,'daily','','done',1711753200,1711839600,'',3,'ef3e608d8740673a:7bccb5e6b05db198','grant=1798699979193 hooks=1 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627777),
(2,'daily','','done',1711839600,1711922400,'',3,'ef3e608d8740673a:7bccb5e6b05db198','grant=1798699979193 hooks=1 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627778),
(2,'by_kind','','done',1711666800,1711753200,'6fb485c5b5dd1b24 NULL',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627779),
(2,'daily','','done',1711922400,1712008800,'',3,'ef3e608d8740673a:7bccb5e6b05db198','grant=1798699979193 hooks=1 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627780),
(2,'by_kind','','done',1711753200,1711839600,'6fb485c5b5dd1b24 NULL',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627781),
(2,'daily','','hooked',-62135596800,253402300800,'',0,'','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627782),
(2,'by_kind','','done',1711839600,1711922400,'6fb485c5b5dd1b24 NULL',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627783),
(2,'parts','','done',-62135596800,253402300800,'a8d45417bf3c9d51 ''b''',4,'0cb023b41f046f8c:2a9cb9832be18a81','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627784),
(2,'by_kind','','done',1711922400,1712008800,'6fb485c5b5dd1b24 NULL',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627785),
(2,'by_kind','','done',1711666800,1711753200,'a8de4417bf44d6a6 ''a''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627786),
(2,'by_kind','','done',1711753200,1711839600,'a8de4417bf44d6a6 ''a''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627787),
(2,'rolling','','done',1711666800,1711753200,'',1,'e66275b37b8955bc:299f40434c67651a','grant=1798699979193 alone=1 zone=Europe/Rome ;583228161e=1798699979193','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627788),
(2,'parts','','done',-62135596800,253402300800,'a8de4417bf44d6a6 ''a''',16,'0cb023b41f046f8c:2a9cb9832be18a81','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627789),
(2,'rolling','','done',1711839600,1711922400,'',1,'e66275b37b8955bc:299f40434c67651a','grant=1798699979193 alone=1 zone=Europe/Rome ;583228161e=1798699979193','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627791),
(2,'rolling','','done',1711753200,1711839600,'',1,'e66275b37b8955bc:299f40434c67651a','grant=1798699979193 alone=1 zone=Europe/Rome ;583228161e=1798699979193','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627790),
(2,'rolling','','done',1711922400,1712008800,'',1,'e66275b37b8955bc:299f40434c67651a','grant=1798699979193 alone=1 zone=Europe/Rome ;583228161e=1798699979193','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627792),
(2,'parts','','read',-62135596800,253402300800,'',0,'0cb023b41f046f8c:2a9cb9832be18a81','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627793),
(2,'parts','','spool',-62135596800,253402300800,'a8de4417bf44d6a6 ''a''',2,'','grant=1798699979193 ;0 8 0','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627793),
(2,'by_kind','','done',1711839600,1711922400,'a8de4417bf44d6a6 ''a''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627794),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadf91b9_0','building',-62135596800,253402300800,'',0,'','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627798),
(2,'by_kind','','done',1711922400,1712008800,'a8de4417bf44d6a6 ''a''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627795),
(2,'regions','sluice_build_c0adfd19603c53aa_1a2cadf91b9_0','swapping',-62135596800,253402300800,'',0,'','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627796),
(2,'by_kind','','done',1711666800,1711753200,'a8d45417bf3c9d51 ''b''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627799),
(2,'by_kind','','done',1711753200,1711839600,'a8d45417bf3c9d51 ''b''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627800),
(2,'by_kind','','done',1711839600,1711922400,'a8d45417bf3c9d51 ''b''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627801),
(2,'regions','','whole',-62135596800,253402300800,'',2,'96e73feb7f00193f:cbf29ce484222325','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627797),
(2,'rebuilt_events','','done',1711666800,1711753200,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699979193 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627802),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadf91b9_0','done',-62135596800,253402300800,'*',12,'8e004af70001d117:805c93b5204dc80f','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627804),
(2,'rebuilt_events','','done',1711753200,1711839600,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699979193 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627803),
(2,'rebuilt_events','','done',1711839600,1711922400,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699979193 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627805),
(2,'rebuilt_events','','done',1711922400,1712008800,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699979193 alone=1 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627806),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadf91b9_0','swapping',-62135596800,253402300800,'',0,'','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627807),
(2,'by_kind','','done',1711922400,1712008800,'a8d45417bf3c9d51 ''b''',1,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627809),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadf91b9_0','swapped',-62135596800,253402300800,'',0,'','grant=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627808),
(2,'by_kind','','done',1711666800,1711753200,'',0,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627810),
(2,'by_kind','','done',1711753200,1711839600,'',0,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627810),
(2,'by_kind','','done',1711839600,1711922400,'',0,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627810),
(2,'by_kind','','done',1711922400,1712008800,'',0,'660fbfe220dc130f:7bccb5e6b05db198','grant=1798699979193 zone=Europe/Rome ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627810),
(2,'sluice_requests','','finished',-62135596800,253402300800,'',0,'','grant=0 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'daily','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=144 job_ms=60 fixed_ms=218 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'rolling','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=89 job_ms=7 fixed_ms=90 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'parts','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=112 job_ms=106 fixed_ms=803 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'regions','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=0 job_ms=0 fixed_ms=1847 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'rebuilt_events','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=115 job_ms=9 fixed_ms=92 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'totals','','whole',-62135596800,253402300800,'',2,'5260316e0d3f06bd:cbf29ce484222325','grant=1798699979193 ;19603c53aa=1798699979193 a7a1f958c5=1798699979193','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'totals','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=0 job_ms=0 fixed_ms=169 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'merged','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=93 job_ms=75 fixed_ms=340 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'by_kind','','released',-62135596800,253402300800,'',0,'','grant=1798699979193 commit_ms=142 job_ms=14 fixed_ms=321 claim=1798699979193 ;','14f9427f-d8f5-406e-a60b-56ce16fd6547',1798699979105,1099511627811),
(2,'merged','','claimed',-62135596800,253402300800,'',0,'','grant=1798699983133 rebuild=1 backfill=1 run=21f01716-cc06-4b9a-b3bb-2c567f20880c lease=1 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983133,1),
(2,'sluice_requests','','requested',1,253402300800,'',0,'d657d2bf817cf93c','grant=1798699983133 project=46dc5e18e28e2409 backfill=1 run=21f01716-cc06-4b9a-b3bb-2c567f20880c lease=1 ;{"full-refresh":[],"now":["2024-04-02"],"select":["rebuilt","merged"],"threads":["1"],"vars":["least=1"]}|','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983133,1),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadfa11d_0','building',-62135596800,253402300800,'',0,'','grant=1798699983133 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627776),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadfa11d_0','done',-62135596800,253402300800,'*',12,'8e004af70001d117:805c93b5204dc80f','grant=1798699983133 restates=1 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627777),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadfa11d_0','swapping',-62135596800,253402300800,'',0,'','grant=1798699983133 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627778),
(2,'merged','sluice_build_ee3400f2ffbeb319_1a2cadfa11d_0','swapped',-62135596800,253402300800,'',0,'','grant=1798699983133 restates=1 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627779),
(2,'rebuilt_events','','claimed',0,0,'',0,'','grant=1798699983737 rebuild=1 backfill=1 run=21f01716-cc06-4b9a-b3bb-2c567f20880c lease=1 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983737,1),
(2,'rebuilt_events','sluice_build_b68886dabf9f0efc_1a2cadfa379_0','building',-62135596800,253402300800,'',0,'','grant=1798699983737 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627780),
(2,'rebuilt_events','sluice_build_b68886dabf9f0efc_1a2cadfa379_0','done',1711666800,1711753200,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699983737 restates=1 alone=1 zone=Europe/Rome ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627781),
(2,'rebuilt_events','sluice_build_b68886dabf9f0efc_1a2cadfa379_0','done',1711753200,1711839600,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699983737 restates=1 alone=1 zone=Europe/Rome ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627782),
(2,'rebuilt_events','sluice_build_b68886dabf9f0efc_1a2cadfa379_0','done',1711922400,1712008800,'',3,'51bb3dcd5b3c7683:7bccb5e6b05db198','grant=1798699983737 restates=1 alone=1 zone=Europe/Rome ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627784),
(2,'merged','','released',-62135596800,253402300800,'',0,'','grant=1798699983133 commit_ms=35 job_ms=41 fixed_ms=371 claim=1798699983133 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627785),
(2,'rebuilt_events','','released',-62135596800,253402300800,'',0,'','grant=1798699983737 commit_ms=52 job_ms=8 fixed_ms=88 claim=1798699983737 ;','e222f67c-2d8d-4057-8d5a-f82f70b364ce',1798699983078,1099511627785),
(2,'parts','','claimed',-62135596800,253402300800,'',0,'','grant=1798699984876 run=fd17352e-f232-454c-85c1-804ac5b16711 lease=1 ;','d6695393-2e95-46f1-b953-103e2cb3fda0',1798699984876,1),
(2,'sluice_requests','','requested',1,253402300800,'',0,'8e82f7ba54496e90','grant=1798699984876 project=46dc5e18e28e2409 run=fd17352e-f232-454c-85c1-804ac5b16711 lease=1 ;{"now":["2024-04-02"],"select":["parts"],"threads":["1"],"vars":["least=1"]}|','d6695393-2e95-46f1-b953-103e2cb3fda0',1798699984876,1),
(2,'parts','','done',-62135596800,253402300800,'a8de4417bf44d6a6 ''a''',16,'0cb023b41f046f8c:2a9cb9832be18a81','grant=1798699984876 ;','d6695393-2e95-46f1-b953-103e2cb3fda0',1798699984863,1099511627776),
(2,'parts','','released',-62135596800,253402300800,'',0,'','grant=1798699984876 commit_ms=10 job_ms=268 fixed_ms=466 claim=1798699984876 ;','d6695393-2e95-46f1-b953-103e2cb3fda0',1798699984863,1099511627778),
(2,'daily','','claimed',1711753200,1712008800,'',0,'','grant=1798699986896 owes=1 backfill=1 run=05a9ef69-64f1-435a-9373-0d443d771114 lease=1 ;','d33bebb9-9cbe-4bd4-a1d8-6529cfa28662',1798699986896,1),
(2,'sluice_requests','','requested',1,253402300800,'',0,'a6cd5f5dd12c72c5','grant=1798699986896 project=46dc5e18e28e2409 backfill=1 run=05a9ef69-64f1-435a-9373-0d443d771114 lease=1 ;{"event-time-start":["2024-03-30"],"now":["2024-04-02"],"select":["daily+"],"threads":["1"],"vars":["least=1"]}|','d33bebb9-9cbe-4bd4-a1d8-6529cfa28662',1798699986896,1),
(2,'daily','','done',1711753200,1711839600,'',3,'ef3e608d8740673a:7bccb5e6b05db198','grant=1798699986896 hooks=1 restates=1 alone=1 zone=Europe/Rome ;','d33bebb9-9cbe-4bd4-a1d8-6529cfa28662',1798699986841,1099511627776);
CREATE TABLE analytics.sluice_stage_36d03b583228161e_1a2cadfafd0_1_1(id BIGINT, ts TIMESTAMP WITH TIME ZONE, "version" INTEGER, "label" VARCHAR, batch VARCHAR);
INSERT INTO analytics."sluice_stage_36d03b583228161e_1a2cadfafd0_1_1" VALUES
(6,'2024-03-30 23:30:00+00',2,'it''s','20240331'),
(7,'2024-03-31 07:30:00+00',2,'it''s','20240331'),
(8,'2024-03-31 15:30:00+00',2,'it''s','20240331');
CREATE TABLE analytics.totals(region VARCHAR, parts BIGINT);
INSERT INTO analytics."totals" VALUES
('south',4),
('north',16);
CREATE TABLE raw.events(id BIGINT, ts TIMESTAMP WITH TIME ZONE, kind VARCHAR, "version" INTEGER);
INSERT INTO raw."events" VALUES
(0,'2024-03-28 23:30:00+00','a',2),
(1,'2024-03-29 07:30:00+00','b',2),
(2,'2024-03-29 15:30:00+00',NULL,2),
(3,'2024-03-29 23:30:00+00','a',2),
(4,'2024-03-30 07:30:00+00','b',2),
(5,'2024-03-30 15:30:00+00',NULL,2),
(6,'2024-03-30 23:30:00+00','a',2),
(7,'2024-03-31 07:30:00+00','b',2),
(8,'2024-03-31 15:30:00+00',NULL,2),
(9,'2024-03-31 23:30:00+00','a',2),
(10,'2024-04-01 07:30:00+00','b',2),
(11,'2024-04-01 15:30:00+00',NULL,2);
CREATE TABLE raw.hooks(said VARCHAR);
INSERT INTO raw."hooks" VALUES
('before it''s'),
('after'),
('before it''s');
CREATE VIEW analytics.busy AS SELECT * FROM analytics.totals WHERE (parts > 0);
