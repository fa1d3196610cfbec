CREATE SCHEMA erp;
CREATE TABLE erp.parts(id BIGINT, kind VARCHAR, "name" VARCHAR, "version" INTEGER);
INSERT INTO erp."parts" VALUES
(0,'a',' part 0',2),
(1,'a',' part 1',2),
(2,'a',' part 2',2),
(3,'a',' part 3',2),
(4,'a',' part 4',2),
(5,'a',' part 5',2),
(6,'a',' part 6',2),
(7,'a',' part 7',2),
(8,'a',' part 8',2),
(9,'a',' part 9',2),
(10,'a',' part 10',2),
(11,'a',' part 11',2),
(12,'a',' part 12',2),
(13,'a',' part 13',2),
(14,'a',' part 14',2),
(15,'a',' part 15',2),
(16,'b',' part 16',2),
(17,'b',' part 17',2),
(18,'b',' part 18',2),
(19,'b',' part 19',2);
