-- description: Trips and fares by district, over all days.
SELECT district, sum(trips)::bigint AS trips, sum(fares) AS fares
FROM dbo.daily_fares
JOIN taxidata.zones ON zone_id = pickup_zone
GROUP BY district
