-- kind: incremental
-- description: Trips and fares by day and pickup zone.
SELECT stg_batch_id, picked_up::date AS day, pickup_zone, count(*) AS trips, sum(fare) AS fares
FROM taxidata.trips
GROUP BY ALL
