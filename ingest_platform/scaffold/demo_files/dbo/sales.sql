-- kind: table
-- description: Sales by day and category. The export writes a file for each channel.
SELECT ordered_at::date AS day, category, sum(quantity * unit_price) AS sales, channel AS FilePart
FROM shop.orders
JOIN shop.products_current USING (sku)
GROUP BY ALL
