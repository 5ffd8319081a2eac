\echo Use "CREATE EXTENSION broker" to load this file. \quit

