USE [Shop]
GO
/****** Object:  XmlSchemaCollection [dbo].[Orders]    Script Date: 1/2/2020 9:00:00 AM ******/
IF NOT EXISTS (SELECT * FROM sys.xml_schema_collections c, sys.schemas s WHERE c.schema_id = s.schema_id AND (quotename(s.name) + '.' + quotename(c.name)) = N'[dbo].[Orders]')
CREATE XML SCHEMA COLLECTION [dbo].[Orders] AS N'<xsd:schema xmlns:xsd="http://www.w3.org/2001/XMLSchema"><xsd:element name="order" type="xsd:string" /></xsd:schema>'
GO
IF NOT EXISTS (SELECT * FROM sys.service_message_types WHERE name = N'//shop/Order')
CREATE MESSAGE TYPE [//shop/Order] AUTHORIZATION [dbo] VALIDATION = VALID_XML WITH SCHEMA COLLECTION [dbo].[Orders]
GO
IF NOT EXISTS (SELECT * FROM sys.service_contracts WHERE name = N'//shop/Ordering')
CREATE CONTRACT [//shop/Ordering] AUTHORIZATION [dbo] ([//shop/Order] SENT BY INITIATOR,
[DEFAULT] SENT BY TARGET)
GO
SET ANSI_NULLS ON
GO
SET QUOTED_IDENTIFIER ON
GO
IF NOT EXISTS (SELECT * FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[ReadOrders]') AND type in (N'P', N'PC'))
BEGIN
EXEC dbo.sp_executesql @statement = N'CREATE PROCEDURE [dbo].[ReadOrders] AS'
END
GO
ALTER PROCEDURE [dbo].[ReadOrders] AS
	WHILE 1 = 1 WAITFOR (RECEIVE TOP (1) * FROM [OrderQueue]), TIMEOUT 1000
GO
IF NOT EXISTS (SELECT * FROM sys.service_queues WHERE name = N'OrderQueue')
CREATE QUEUE [dbo].[OrderQueue] WITH STATUS = ON , RETENTION = OFF , ACTIVATION (  STATUS = OFF , PROCEDURE_NAME = [dbo].[ReadOrders] , MAX_QUEUE_READERS = 2 , EXECUTE AS N'dbo'  ), POISON_MESSAGE_HANDLING (STATUS = ON)  ON [PRIMARY]
GO
IF NOT EXISTS (SELECT * FROM sys.services WHERE name = N'//shop/Bücher')
CREATE SERVICE [//shop/Bücher]  AUTHORIZATION [dbo]  ON QUEUE [dbo].[OrderQueue] ([//shop/Ordering])
GO
IF NOT EXISTS (SELECT * FROM sys.routes WHERE name = N'AutoCreatedLocal')
CREATE ROUTE [AutoCreatedLocal]   AUTHORIZATION [dbo]   WITH  ADDRESS  = N'LOCAL'
GO
IF NOT EXISTS (SELECT * FROM sys.conversation_priorities WHERE name = N'Urgent')
CREATE BROKER PRIORITY [Urgent] FOR CONVERSATION SET (CONTRACT_NAME = [//shop/Ordering], LOCAL_SERVICE_NAME = ANY, REMOTE_SERVICE_NAME = ANY, PRIORITY_LEVEL = 8)
GO
GRANT SEND ON SERVICE::[//shop/Bücher] TO [public] AS [dbo]
GO
USE [master]
GO
ALTER DATABASE [Shop] SET  ENABLE_BROKER
GO
