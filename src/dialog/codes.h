/*
 * codes.h
 *	  The codes and texts that the broker puts in Error messages.
 */
#ifndef BROKER_DIALOG_CODES_H
#define BROKER_DIALOG_CODES_H

/* The codes that the broker puts in Error messages (ERR-1) */
#define DIALOG_CONTRACT_NOT_ACCEPTED (-8408)
#define DIALOG_NO_SUCH_CONTRACT (-8425)
#define DIALOG_NO_SUCH_TYPE (-8428)
#define DIALOG_BODY_INVALID (-8430)
#define DIALOG_NOT_FOR_TARGET (-8437)
#define DIALOG_NOT_FOR_INITIATOR (-8457)
#define DIALOG_FAR_ENDPOINT_GONE (-8462)
#define DIALOG_BAD_HEADER (-8472)
#define DIALOG_FAR_SERVICE_DROPPED (-8470)
#define DIALOG_CONTRACT_DROPPED (-8487)
#define DIALOG_LIFETIME_EXPIRED (-8489)
#define DIALOG_NO_SUCH_SERVICE (-8490)
#define DIALOG_NO_PERMISSION (-8494)
#define DIALOG_TYPE_NOT_IN_CONTRACT (-8498)
#define DIALOG_BODY_MALFORMED (-8499)
#define DIALOG_XML_INVALID (-9615)
#define DIALOG_DATABASE_RESTORED (-9719)
#define DIALOG_FAR_DATABASE_RESTORED (-9720)

/* What the far side is told when a dialog's message is given up on */
#define DEAD_LETTER_ERROR_CODE 50000
#define FAULT_REASON "Its dialog met an error, and was ended before it was read."
#define GIVEN_UP_REASON "An earlier message of its dialog failed."
#define FAR_ENDPOINT_GONE_REASON "The far endpoint no longer exists."
#define LIFETIME_EXPIRED_REASON "The dialog has exceeded its lifetime."

#endif
