-- A request and its reply, as somebody would type them.
create queue Asker; create queue dbo.Teller with retention = on
create service Asker on queue Asker
create service Teller on queue Teller([DEFAULT])
go
declare @h uniqueidentifier, @far uniqueidentifier, @group uniqueidentifier;
declare @question nvarchar(100) = N'Größe?', @n int = 6 + 1
begin transaction
    begin dialog @h from service Asker to service 'Teller', 'current database'
        on contract [DEFAULT] with lifetime = 60, encryption = off
    ;send on conversation @h(@question + cast(@n as varchar(2)))
    begin conversation timer (@h) timeout = 30
commit
/* The far side /* is here too */ */
;get conversation group @group from Teller;
waitfor(receive top(1) @far = conversation_handle, @question = convert(nvarchar(max), message_body)
        from Teller where conversation_group_id = @group), timeout 10
print 'It''s ' + @question
;send on conversation (@far) message type [DEFAULT] (0x6F6B);
move conversation @h to '00000000-0000-0000-0000-000000000001'
;receive message_type_name, cast(message_body as xml) as body from Asker
end conversation @far with error = 1 description = N'No more.'
end conversation @h with cleanup
