# Taxi trips and their look-up tables. This system sends manifests, and files whose names carry options.
owner: team:mobility
entities:
  # A manifest a day lists that day's gzip files, and gives the batch its id:
  # landing/manifest/trips/manifest-table.trips.<ms>.json
  trips:
    description: One row for each taxi trip. Every batch adds a day.
    columns:
      trip_id: {type: bigint, nullable: false}
      picked_up: {type: timestamp, source: Pickup Time, format: "%d/%m/%Y %H:%M"}
      dropped_off: {type: timestamp, source: Dropoff Time, format: "%d/%m/%Y %H:%M"}
      pickup_zone: {type: int, description: See taxidata.zones.}
      dropoff_zone: int
      ratecode_id: {type: int, description: See taxidata.ratecode_description.}
      passengers: int
      distance_km: double
      fare: decimal(8,2)
      tip: {type: "decimal(8,2)", description: Empty when the trip was paid in cash.}
      payment: text

  # The manifest says `"fullscanned": true`, so its batch replaces the table.
  zones:
    description: The zones where trips start and end.
    columns:
      zone_id: {type: int, nullable: false}
      zone: text
      district: text

  # One file, with its options in its name:
  # landing/ratecode_description/table.ratecode_description.<ms>.batch.2.fullscanned.true.delim.semicolon.skiph.1.csv
  ratecode_description:
    description: What each rate code means.
    columns:
      ratecode_id: {type: int, nullable: false}
      description: text
