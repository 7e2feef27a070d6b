# A bicycle parts shop. This system drops plain files into landing/shop/<entity>/.
owner: team:retail
entities:
  # The date in the name is the batch. The same name again corrects that day.
  orders:
    description: One row for each order line. Every batch adds a day.
    pattern: '^orders_(?<year>\d{4})-(?<month>\d{2})-(?<day>\d{2})\.csv$'
    columns:
      order_id: {type: bigint, nullable: false}
      ordered_at: timestamptz
      sku: {type: text, nullable: false}
      quantity: int
      unit_price: decimal(8,2)
      channel: text

  # Each batch holds the products that have changed. `key` adds shop.products_current,
  # and `history` adds shop.products_history.
  products:
    description: The catalogue, as its changes were sent.
    key: [sku]
    history: true
    columns:
      sku: {type: text, max_length: 20}
      category: text
      list_price: {type: "decimal(8,2)", validate: list_price > 0}

  # The date folders are the batch: landing/shop/stock/<yyyy>/<mm>/<dd>/stock.csv
  stock:
    description: What is on the shelves. The table holds the newest count.
    load: snapshot
    columns:
      counted_on: date
      depot: text
      sku: text
      on_hand: int
