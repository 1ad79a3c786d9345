select version, checked_on from model.price_data;
